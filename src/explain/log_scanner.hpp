// Finds known signatures in a job's output as it really is, in one pass and bounded memory.
#pragma once

#include "knowledge/knowledge.hpp"

namespace gpuaware {

struct Sighting {
  const SignatureRow* signature;
  // The first that matches.
  std::string line;
  std::uint64_t line_number;
  std::uint64_t count;
};

class LogScanner {
 public:
  explicit LogScanner(const std::vector<SignatureRow>& signatures);

  // Pieces may end anywhere.
  void add(std::string_view piece);
  // In the order in which they first appear.
  std::vector<Sighting> finish();

 private:
  struct Watched {
    const SignatureRow* signature;
    Strings words;
    std::optional<std::size_t> sighting;
    std::uint64_t last_line = 0;
  };
  // Four letters of a key word, and where in it they are.
  struct Gram {
    std::size_t watched;
    std::size_t offset;
  };

  void scan(std::string_view lines);
  void examine(Watched& watched, std::string_view line, std::uint64_t number);

  std::vector<Watched> watched_;
  // Both by a hash of the letters.
  std::vector<std::uint8_t> gram_is_known_;
  std::multimap<std::size_t, Gram> grams_;

  std::string pending_;
  std::uint64_t lines_before_ = 0;
  std::vector<Sighting> sightings_;
};

// Without colour codes, NUL bytes or a web page's markup, and with plain quotes and single spaces.
std::string clean_line(std::string_view line);

}  // namespace gpuaware
