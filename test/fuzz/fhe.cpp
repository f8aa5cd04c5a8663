// Feeds the FHE kernels what a peer or a file could, under any parameters that `checkParameters` allows.
// links: wasm/fhe/ring.cpp wasm/fhe/lift.cpp wasm/fhe/seed.cpp wasm/fhe/interpolate.cpp wasm/fhe/dealer.cpp
#include <bit>

#include "support.hpp"

// NOLINTBEGIN(bugprone-suspicious-include): kernels have no header.
#include "fhe/batching.cpp"
#include "fhe/direct.cpp"
#include "fhe/evaluate.cpp"
#include "fhe/flood.cpp"
#include "fhe/masked.cpp"
#include "fhe/packing.cpp"
#include "fhe/tags-client.cpp"
#include "fhe/tags-sender.cpp"
#include "fhe/transformed.cpp"
// NOLINTEND(bugprone-suspicious-include)

KERNEL void fhe_ring(u32 degree, const u32* moduli, u32 prime_count, u8* out);

namespace {

using namespace fhe;

// Far below any secure degree, so that a run is short. The transforms take the same paths.
constexpr u32 degrees[] = {256, 512};
constexpr u32 plain_moduli[] = {12289, 40961, 65537, 1589249, 33538049};
constexpr u32 primes[] = {1073692673, 1073643521, 132710401, 33832961, 8257537, 7340033, 114689};

template <typename T>
Buffer buffer_of(const std::vector<T>& values) {
  Buffer buffer(values.size() * sizeof(T));
  std::copy(values.begin(), values.end(), buffer.as<T>());
  return buffer;
}

// The input's next few bytes over and over, since a ciphertext is far longer than any input.
Buffer pattern(FuzzedDataProvider& input, u32 bytes) {
  const Buffer unit = some_bytes(input, input.ConsumeIntegralInRange<u32>(1, 67));
  Buffer buffer(bytes);
  for (u32 i = 0; i < bytes; ++i) buffer[i] = unit[i % unit.size];
  return buffer;
}

Buffer words_below(FuzzedDataProvider& input, u32 count, u32 bound) {
  Buffer buffer = pattern(input, 4 * count);
  for (u32 i = 0; i < count; ++i) buffer.as<u32>()[i] %= bound;
  return buffer;
}

struct Parameters {
  explicit Parameters(FuzzedDataProvider& input)
      : degree(input.PickValueInArray(degrees)), t(input.PickValueInArray(plain_moduli)) {
    std::vector<u32> moduli = {t};
    const u32 chosen = input.ConsumeIntegral<u8>();
    for (u32 j = 0; j < std::size(primes); ++j) {
      if (primes[j] > t && (chosen >> j & 1 || j == 0 || j == 2)) moduli.push_back(primes[j]);
    }
    tables = Buffer(ring_bytes(degree, moduli.size() - 1));
    ring = tables.as<Ring>();
    fhe_ring(degree, moduli.data(), moduli.size() - 1, tables);
    for (u32 j = 1; j < moduli.size(); ++j) fresh_bytes += degree / 8 * std::bit_width(moduli[j]);

    places = input.ConsumeIntegralInRange<u32>(1, 4);
    for (u32 place = 0; place < places; ++place) {
      radices[place] = input.ConsumeIntegralInRange<u32>(2, places == 1 ? 20 : 2 + (place == 0));
      terms *= radices[place], powers += radices[place] - 1;
    }
    for (u32 c = 0; c <= places; ++c) {
      widths[c] = input.ConsumeIntegralInRange<u32>(std::bit_width(t), 56);
      result_bytes += degree / 8 * widths[c];
    }
  }

  u32 component_bytes() const { return 4 * ring->words(); }
  u32 polynomial_bytes() const { return terms * degree * ring->stored().bytes(); }

  void require_in_range(const Buffer& ciphertext, u32 prime_count) const {
    for (u32 i = 0; i < ciphertext.size / 4; ++i)
      require(ciphertext.as<u32>()[i] < ring->primes[i / degree % prime_count].value);
  }

  void require_plain(const Buffer& slots) const {
    for (u32 i = 0; i < slots.size / 4; ++i) require(slots.as<u32>()[i] < t);
  }

  u32 degree, t, places, terms = 1, powers = 0, radices[4] = {}, widths[5] = {};
  u32 fresh_bytes = seed_bytes, result_bytes = 0;
  Buffer tables{0};
  Ring* ring;
};

// A client's ciphertexts, against a polynomial from a file.
void hostile_query(FuzzedDataProvider& input) {
  const Parameters p(input);
  const u32 components = p.places + 1, count = p.powers + 1, prime_count = p.ring->prime_count;
  const Buffer packed = pattern(input, count * p.fresh_bytes), fresh(2 * count * p.component_bytes());
  if (fhe_unpack_fresh(p.ring, packed, p.fresh_bytes, count, fresh.as<u32>()) != Status::ok) return;
  p.require_in_range(fresh, prime_count);

  const Buffer result(components * p.component_bytes()), polynomial = pattern(input, p.polynomial_bytes());
  fhe_evaluate(p.ring, p.radices, p.places, p.powers, p.terms, fresh.as<u32>(), polynomial, result.as<u32>(),
               Buffer(4 * p.degree * scratch_rows(p.places)).as<u32>());
  p.require_in_range(result, prime_count);

  const Buffer transformed(p.terms * p.component_bytes()), again(result.size);
  fhe_transform(p.ring, p.terms, polynomial, transformed.as<u32x4>(),
                Buffer(4 * line_terms * p.degree).as<u32>());
  fhe_evaluate_transformed(p.ring, p.radices, p.places, p.powers, p.terms, fresh.as<u32>(),
                           transformed.as<u32x4>(), again.as<u32>(),
                           Buffer(tile * p.powers * sizeof(Power)).as<Power>());
  p.require_in_range(again, prime_count);

  const u32 bits = input.ConsumeIntegralInRange<u32>(0, 190);
  fhe_flood(p.ring, result.as<u32>(), components, fresh.as<u32>() + 2 * p.powers * p.ring->words(), bits,
            words_below(input, p.degree, p.t).as<u32>(), Buffer(32),
            Buffer(4 * p.degree * (bits / 32 + 3)).as<u32>());
  p.require_in_range(result, prime_count);
  fhe_pack_result(p.ring, p.widths, components, result.as<u32>(), p.result_bytes, Buffer(p.result_bytes));
}

// SEAL refuses a residue that is out of range, and may do worse.
void hostile_result(FuzzedDataProvider& input) {
  const Parameters p(input);
  const u32 kept = p.ring->prime_count - 1;
  const Buffer ciphertext((p.places + 1) * 4 * p.degree * kept);
  fhe_unpack_result(p.ring, p.widths, p.places + 1, pattern(input, p.result_bytes), p.result_bytes,
                    ciphertext.as<u32>(), Buffer(8 * p.degree).as<Wide>());
  p.require_in_range(ciphertext, kept);
  const Buffer slots(4 * p.degree);
  fhe_decode_result(p.ring, words_below(input, p.degree, p.t).as<u32>(), slots.as<u32>());
  p.require_plain(slots);
}

Layout some_layout(FuzzedDataProvider& input, const Parameters& p) {
  const u32 copies = input.ConsumeIntegralInRange<u32>(1, 16),
            sealed = input.PickValueInArray({0u, 31u, 46u});
  const u32 part_bits = std::bit_width(p.t) - 1;
  return {p.degree,
          p.t,
          p.terms,
          (p.degree - check_slots) / copies,
          copies,
          input.ConsumeIntegralInRange<u32>(1, 11),
          (8 * sealed + part_bits - 1) / part_bits,
          sealed};
}

// A client's own query, in the shape that a sender announces.
void hostile_shape(FuzzedDataProvider& input) {
  const Parameters p(input);
  const Layout layout = some_layout(input, p);
  const u32 count = input.ConsumeIntegralInRange<u32>(0, layout.bins);
  const Buffer digests(count * sizeof(Digest)), table(4 * count), slots(4 * p.degree);
  fhe_digest_ids(pattern(input, count * id_bytes), count, digests.as<Digest>());
  for (u32 bin = 0; bin < count; ++bin) table.as<u32>()[bin] = input.ConsumeBool() ? bins::none : 4 * bin;
  fhe_fill_slots(layout, digests.as<Digest>(), table.as<u32>(), count, pattern(input, slots.size).as<u32>(),
                 slots.as<u32>());
  p.require_plain(slots);

  const Buffer plaintexts(4 * p.powers * p.degree), packed(p.powers * p.fresh_bytes);
  fhe_encode_powers(p.ring, slots.as<u32>(), p.radices, p.places, p.powers, plaintexts.as<u32>(),
                    Buffer(8 * p.degree).as<double>(), Buffer(8 * p.degree).as<double>());
  p.require_plain(plaintexts);
  const Buffer zeros = words_below(input, p.powers * p.ring->words(), std::ranges::min(primes));
  fhe_pack_fresh(p.ring, pattern(input, p.powers * seed_bytes), zeros.as<u32>(), plaintexts.as<u32>(),
                 p.powers, p.fresh_bytes, packed, Buffer(4 * p.degree).as<u32>());
  require(fhe_unpack_fresh(p.ring, packed, p.fresh_bytes, p.powers,
                           Buffer(2 * p.powers * p.component_bytes()).as<u32>()) == Status::ok);
}

// Two parties' table, in the shape that a peer's size gives it. Ids may repeat, and bins may overflow.
void hostile_bins(FuzzedDataProvider& input) {
  const Parameters p(input);
  Layout layout = some_layout(input, p);
  layout.label_parts = layout.sealed_bytes = 0;
  const u32 bin_count = input.ConsumeIntegralInRange<u32>(1, 8),
            groups = input.ConsumeIntegralInRange<u32>(1, 3);
  std::vector<u32> offsets = {input.ConsumeIntegral<u8>()};
  while (offsets.size() <= bin_count)
    offsets.push_back(offsets.back() + input.ConsumeIntegralInRange<u32>(0, 30));
  const u32 count = offsets.back() - offsets[0], used = bin_count * layout.copies;
  (void)fhe_masked_interpolate(layout, groups, buffer_of(offsets).as<u32>(), bin_count,
                               pattern(input, count * id_bytes), count, some_bytes(input, 32),
                               Buffer(dealt_bytes(layout, groups, bin_count)),
                               Buffer(dealer_bytes(layout, count, bin_count)));
  const Buffer masks(4 * layout.parts() * p.degree);
  fhe_masked_draw(p.ring, layout.parts(), used, some_bytes(input, 32), masks.as<u32>(),
                  Buffer(8 * used).as<u64>());
  p.require_plain(masks);
}

// Whatever a sender's answer decrypts to. It can pass the check, and return the tags of items that it knows.
void hostile_slots(FuzzedDataProvider& input) {
  const Parameters p(input);
  const Layout layout = some_layout(input, p);
  const Buffer digests = pattern(input, layout.bins * sizeof(Digest)), table(4 * layout.bins);
  const Buffer answered = words_below(input, layout.parts() * p.degree, p.t), asked(4 * p.degree);
  u32* const slots = answered.as<u32>();
  for (u32 bin = 0; bin < layout.bins; ++bin)
    table.as<u32>()[bin] = input.ConsumeBool() ? bins::none : 4 * bin;
  const bool knows = input.ConsumeBool();
  for (u32 part = 0; part < layout.parts(); ++part) {
    std::fill_n(slots + (part + 1) * p.degree - check_slots, check_slots, 1);
    for (u32 slot = 0; knows && part < layout.tag_parts && slot < layout.bins * layout.copies; ++slot)
      slots[part * p.degree + slot] = layout.residue(digests.as<Digest>()[slot / layout.copies].tag[part]);
  }
  u32 found = 0;
  require(fhe_match(layout, digests.as<Digest>(), table.as<u32>(), layout.bins, asked.as<u32>(), slots,
                    Buffer(4 * layout.bins).as<u32>(), Buffer(layout.bins * layout.sealed_bytes),
                    &found) == Status::ok &&
          found <= layout.bins);
  fhe_masked_untag(layout, digests.as<Digest>(), table.as<u32>(), layout.bins, slots, Buffer(32),
                   Buffer(8 * layout.bins * layout.copies).as<u64>());
}

// An update of a saved set, whose records may repeat and whose polynomials may hold anything.
void hostile_table(FuzzedDataProvider& input) {
  const Parameters p(input);
  const Layout layout = some_layout(input, p);
  const u32 stride = layout.sealed_bytes == 0 ? id_bytes : 32 + layout.sealed_bytes;
  const u32 count = input.ConsumeIntegralInRange<u32>(0, 60),
            groups = input.ConsumeIntegralInRange<u32>(1, 3);
  const Buffer records = pattern(input, count * stride);
  std::vector<u32> places(layout.bins), numbers, slots;
  fhe_count_entries(layout, records, stride, count, places.data());
  u32 total = 0;
  for (u32 bin = 0; bin < layout.bins; ++bin) {
    if (places[bin] == 0 || numbers.size() == 8) {
      places[bin] = bins::none;
      continue;
    }
    total += std::exchange(places[bin], total);
    numbers.push_back(bin);
    for (u32 copy = 0; copy < layout.copies; ++copy) slots.push_back(bin * layout.copies + copy);
  }
  const Buffer entries(total * (4 + id_bytes + layout.sealed_bytes));
  fhe_place_entries(layout, records, stride, count, places.data(), total, entries);

  const u32 bin_count = numbers.size();
  const Buffer rows(groups * layout.parts() * slots.size() * p.terms * p.ring->stored().bytes());
  fhe_interpolate_bins(layout, buffer_of(numbers).as<u32>(), bin_count, entries, total, groups,
                       Buffer(4 * bin_count).as<u32>(), rows, Buffer(dealer_bytes(layout, total, bin_count)));
  fhe_encode_polynomial(p.ring, p.terms, pattern(input, p.polynomial_bytes()), buffer_of(slots).as<u32>(),
                        rows, slots.size(), Buffer(p.polynomial_bytes()), Buffer(4 * p.degree).as<u32>());
}

// A sender's seed and number of bins, and a saved set's items.
void hostile_places(FuzzedDataProvider& input) {
  const u32 degree = degrees[0], bundles = input.ConsumeIntegralInRange<u32>(1, 3);
  const u32 bin_count = bundles * (degree - check_slots), count = input.ConsumeIntegralInRange<u32>(0, 40);
  const u32 depth = input.ConsumeIntegralInRange<u32>(1, 18);
  const Buffer places(count * sizeof(Place)), cells(4 * bundles * depth * degree);
  fhe_direct_locate(some_bytes(input, 32), bin_count, pattern(input, count * id_bytes), count,
                    places.as<Place>());
  if (fhe_direct_place(places.as<Place>(), count, degree, bin_count, depth, Buffer(32),
                       Buffer(4 * bin_count).as<u32>(), cells.as<u32>()) != Status::ok)
    return;
  // At this degree values exceed any plain modulus, which at a real one they do not.
  for (u32 i = 0; i < depth * degree; ++i) cells.as<u32>()[i] %= plain_moduli[4];
  fhe_direct_expand(degree, plain_moduli[4], cells.as<u32>(), depth,
                    Buffer(4 * (depth + 1) * degree).as<u32>(), Buffer(8 * depth).as<double>(),
                    Buffer(8 * (padded(depth) + 2 * block)).as<double>());
}

// A saved set's coefficients, which may hold anything.
void hostile_partition(FuzzedDataProvider& input) {
  const Parameters p(input);
  fhe_direct_multiply(p.ring, pattern(input, 4 * p.terms * p.degree).as<u32>(), p.terms,
                      some_bytes(input, 32), Buffer(p.polynomial_bytes()), Buffer(4 * p.degree).as<u32>(),
                      Buffer(4 * p.degree).as<u32>());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  FuzzedDataProvider input(data, size);
  input.PickValueInArray({hostile_query, hostile_result, hostile_shape, hostile_bins, hostile_slots,
                          hostile_table, hostile_places, hostile_partition})(input);
  return 0;
}
