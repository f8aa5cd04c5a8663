// Deals the entries of each bin to its partitions, and interpolates every partition's tags and labels.
#pragma once

#include "fhe/interpolate.hpp"
#include "fhe/stored.hpp"
#include "fhe/tags.hpp"

namespace fhe {

struct Point {
  u32 x, bin, entry;
};

// A Dealer's scratch: an Interpolator's memory, the points twice over for sorting, their tags, and the bins'
// ends.
constexpr u32 dealer_bytes(const Layout& layout, u32 count, u32 bin_count) {
  const u32 numbers = interpolator_numbers(layout.terms, layout.tag_parts + layout.label_parts);
  return 8 * numbers + count * (2 * sizeof(Point) + 4 * layout.tag_parts) + 4 * bin_count;
}

// The stored coefficients that dealing `bin_count` bins writes.
constexpr u32 dealt_bytes(const Layout& layout, u32 groups, u32 bin_count) {
  const u32 rows = groups * (layout.tag_parts + layout.label_parts) * bin_count * layout.copies;
  return rows * layout.terms * stored_bytes(layout.plain_modulus);
}

class Dealer {
 public:
  // An entry is an id and then its sealed label. bin_of(entry), which is called for each in turn, is below
  // `bin_count`.
  template <typename BinOf>
  Dealer(const Layout& layout, const u8* entries, u32 stride, u32 count, u32 bin_count, BinOf bin_of,
         u8* scratch)
      : layout_(layout),
        entries_(entries),
        stride_(stride),
        bin_count_(bin_count),
        interpolator_(layout.plain_modulus, layout.terms, layout.parts(), reinterpret_cast<double*>(scratch)),
        points_(reinterpret_cast<Point*>(scratch + 8 * interpolator_numbers(layout.terms, layout.parts()))),
        tags_(reinterpret_cast<u32*>(points_ + 2 * count)),
        ends_(tags_ + count * layout.tag_parts) {
    ASSERT(reinterpret_cast<u8*>(ends_ + bin_count) == scratch + dealer_bytes(layout, count, bin_count));
    digest_ids(entries, stride, count, [&](u32 entry, const Digest& digest) {
      for (u32 part = 0; part < layout.tag_parts; ++part)
        tags_[entry * layout.tag_parts + part] = layout.residue(digest.tag[part]);
      points_[entry] = {layout.residue(digest.x), bin_of(entry), entry};
    });
    sort(count);
  }

  // Enough that none gets more points than it has terms, or the same x twice.
  u32 partitions_needed(u32 bin) const;

  // Deals in turn, from partition `first` on. Writes rows of stored coefficients by group, part, bin and
  // copy: partition p is copy p % copies of group p / copies.
  void deal(u32 bin, u32 partitions, u32 first, u8* rows);

 private:
  u32 start_of(u32 bin) const { return bin == 0 ? 0 : ends_[bin - 1]; }
  void sort(u32 count);
  void set_point(u32 position, const Point& point);

  Layout layout_;
  const u8* entries_;
  u32 stride_, bin_count_;
  Interpolator interpolator_;
  // By bin, then by x, then in the order of the entries.
  Point* points_;
  u32* tags_;
  // Of each bin's points.
  u32* ends_;
};

}  // namespace fhe
