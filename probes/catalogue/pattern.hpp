// The bytes that probes send and expect. They are computed, so no rank needs another's data to check its own.
#pragma once

#include <optional>
#include <vector>

#include "gpuaware/vocabulary.hpp"

namespace gpuaware {

enum class Element { bytes, ints, floats, doubles, complex };

constexpr Bytes element_size(Element element) {
  constexpr std::array<Bytes, 5> sizes = {1, 4, 4, 8, 16};
  return sizes.at(static_cast<std::size_t>(element));
}

// In place of a rank: bytes that may hold anything.
constexpr int any_contents = -1;

// A run of one rank's pattern, or of the sum of several ranks' patterns.
struct Piece {
  Bytes offset;
  Bytes bytes;
  int first_rank;
  int last_rank;
  Bytes from;
};

// A buffer's contents: filler, overlaid by each piece in turn.
struct Layout {
  Element element = Element::bytes;
  unsigned char filler = 0;
  int round = 0;
  std::vector<Piece> pieces;
};

// Even, where pattern bytes are odd, and different at the two ends, so that a copied guard shows.
constexpr unsigned char filler_for(int rank, bool source) {
  return static_cast<unsigned char>(0xA0 + (source ? 2 : 0) + rank % 15 * 4);
}

// A stretch of a buffer. A negative start lies in the front guard.
struct Window {
  std::int64_t start;
  Bytes bytes;
};

// `nonce` makes each case's pattern differ from those that its buffers held before.
void render(const Layout& layout, std::uint32_t nonce, Window window, unsigned char* out);

struct Mismatch {
  std::int64_t first = 0;
  std::int64_t last = 0;
  Bytes count = 0;
  // The rank whose data belonged at `first`, or -1.
  int owner = -1;
};

// Adds the differences in this window to `mismatch`.
void compare(const Layout& layout, std::uint32_t nonce, Window window, const unsigned char* actual,
             Mismatch& mismatch);

}  // namespace gpuaware
