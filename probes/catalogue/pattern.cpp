#include "catalogue/pattern.hpp"

#include <algorithm>
#include <cstring>

namespace gpuaware {
namespace {

// Small enough to stay in the first-level cache.
constexpr Bytes chunk_bytes = 16 * kib;
constexpr std::uint32_t word_step = 0x9E3779B1;
constexpr std::uint32_t stream_step = 0x85EBCA6A;

template <class T, class Value>
void render_values(Bytes from, Bytes bytes, unsigned char* out, std::uint32_t start, const Value& value_of) {
  std::uint32_t word = start + static_cast<std::uint32_t>(from / sizeof(T)) * word_step;
  const auto put = [&](Bytes skip, Bytes length) {
    const T value = value_of(word);
    std::memcpy(out, reinterpret_cast<const unsigned char*>(&value) + skip, length);
    word += word_step;
    out += length;
  };
  const Bytes head = std::min(bytes, (sizeof(T) - from % sizeof(T)) % sizeof(T));
  if (head > 0) put(from % sizeof(T), head);
  for (Bytes whole = (bytes - head) / sizeof(T); whole > 0; --whole) put(0, sizeof(T));
  put(0, (bytes - head) % sizeof(T));
}

// Each rank's number is a shared small one plus its own, so sums are cheap, and exact in any order.
template <class T>
void render_sum(const Piece& piece, std::uint32_t start, Bytes from, Bytes bytes, unsigned char* out) {
  const int ranks = piece.last_rank - piece.first_rank + 1;
  int own_parts = 0;
  for (int rank = piece.first_rank; rank <= piece.last_rank; ++rank) own_parts += 1 + rank % 13;
  render_values<T>(from, bytes, out, start, [=](std::uint32_t word) {
    return static_cast<T>(static_cast<int>(word >> 24U)) * static_cast<T>(ranks) + static_cast<T>(own_parts);
  });
}

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
// The oldest x86-64 cannot multiply a vector of ints, and checks them at half the speed.
[[gnu::target_clones("avx2", "default"), gnu::flatten]]
#endif
void render_piece(const Layout& layout, const Piece& piece, std::uint32_t nonce, Bytes from, Bytes bytes,
                  unsigned char* out) {
  const std::uint32_t start = (nonce * 37 + static_cast<std::uint32_t>(layout.round) * 11) * stream_step;
  switch (layout.element) {
    case Element::bytes:
      return render_values<std::uint32_t>(from, bytes, out,
                                          start + static_cast<std::uint32_t>(piece.first_rank) * stream_step,
                                          [](std::uint32_t word) { return word | 0x01010101U; });
    case Element::ints: return render_sum<std::int32_t>(piece, start, from, bytes, out);
    case Element::floats: return render_sum<float>(piece, start, from, bytes, out);
    case Element::doubles:
    case Element::complex: return render_sum<double>(piece, start, from, bytes, out);
  }
}

// Undefined pieces are taken from `actual`, where there is one.
void render_window(const Layout& layout, std::uint32_t nonce, Window window, unsigned char* out,
                   const unsigned char* actual) {
  const std::int64_t window_end = window.start + static_cast<std::int64_t>(window.bytes);
  const bool covered = std::any_of(layout.pieces.begin(), layout.pieces.end(), [&](const Piece& piece) {
    return piece.first_rank != any_contents && static_cast<std::int64_t>(piece.offset) <= window.start &&
           static_cast<std::int64_t>(piece.offset + piece.bytes) >= window_end;
  });
  if (!covered) std::memset(out, layout.filler, window.bytes);
  for (const Piece& piece : layout.pieces) {
    const auto piece_start = static_cast<std::int64_t>(piece.offset);
    const std::int64_t start = std::max(window.start, piece_start);
    const std::int64_t end = std::min(window_end, piece_start + static_cast<std::int64_t>(piece.bytes));
    if (start >= end) continue;
    const auto length = static_cast<Bytes>(end - start);
    const std::int64_t at = start - window.start;
    if (piece.first_rank != any_contents) {
      render_piece(layout, piece, nonce, piece.from + static_cast<Bytes>(start - piece_start), length,
                   out + at);
    } else if (actual != nullptr) {
      std::memcpy(out + at, actual + at, length);
    }
  }
}

int owner_of(const Layout& layout, std::int64_t position) {
  int owner = -1;
  for (const Piece& piece : layout.pieces) {
    if (position >= 0 && static_cast<Bytes>(position) - piece.offset < piece.bytes) {
      owner = piece.first_rank == piece.last_rank ? piece.first_rank : -1;
    }
  }
  return owner;
}

}  // namespace

void render(const Layout& layout, std::uint32_t nonce, Window window, unsigned char* out) {
  for (Bytes done = 0; done < window.bytes; done += chunk_bytes) {
    const Window chunk{window.start + static_cast<std::int64_t>(done),
                       std::min(chunk_bytes, window.bytes - done)};
    render_window(layout, nonce, chunk, out + done, nullptr);
  }
}

void compare(const Layout& layout, std::uint32_t nonce, Window window, const unsigned char* actual,
             Mismatch& mismatch) {
  unsigned char expected[chunk_bytes];
  for (Bytes done = 0; done < window.bytes; done += chunk_bytes) {
    const Window chunk{window.start + static_cast<std::int64_t>(done),
                       std::min(chunk_bytes, window.bytes - done)};
    const unsigned char* found = actual + done;
    render_window(layout, nonce, chunk, expected, found);
    if (std::memcmp(expected, found, chunk.bytes) == 0) continue;
    const std::int64_t first = std::mismatch(expected, expected + chunk.bytes, found).first - expected;
    auto last = static_cast<std::int64_t>(chunk.bytes) - 1;
    while (expected[last] == found[last]) --last;
    if (mismatch.count == 0) {
      mismatch.first = chunk.start + first;
      mismatch.owner = owner_of(layout, mismatch.first);
    }
    mismatch.last = chunk.start + last;
    std::uint32_t wrong = 0;
    for (std::int64_t index = first; index <= last; ++index) wrong += expected[index] != found[index] ? 1 : 0;
    mismatch.count += wrong;
  }
}

}  // namespace gpuaware
