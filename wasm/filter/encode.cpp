#include "filter/rice.hpp"

namespace filter {

// Writes the sorted records of one part as `sealed_bytes` of each one's sealed label, then their
// Rice-coded tags. Fails if the records are out of order or of several parts.
KERNEL Status tags_encode(const Shape& shape, IN(count * stride) const u8* records, u32 count,
                          u32 stride, u32 sealed_bytes, u32 room, OUT(room) u8* out, OUT(1) u32* length) {
  ASSERT(room >= count * sealed_bytes + ceil_div(count * (shape.low_bits + rice_shift(shape, count) + 3), 8));
  RiceWriter writer(shape, count, out + count * sealed_bytes);
  Id last = count > 0 ? read_id(records) : Id{};
  for (u32 i = 0; i < count; ++i, records += stride) {
    const Id id = read_id(records);
    if (id < last || (id.high ^ last.high) >> 32 >> (32 - shape.part_bits) != 0) return failed();
    writer.write(shape.tag_of(id));
    if (sealed_bytes > 0) std::memcpy(out + i * sealed_bytes, records + sealed_offset, sealed_bytes);
    last = id;
  }
  *length = static_cast<u32>(writer.finish() - out);
  return Status::ok;
}

}  // namespace filter
