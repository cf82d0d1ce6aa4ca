#include "explain/log_scanner.hpp"

#include <cstring>
#include <utility>

namespace gpuaware {
namespace {

// Only a line with a signature's key word is worth cleaning. The word has no spaces, which pastes change, and
// is long enough that looking at four letters in every few finds it.
constexpr std::size_t gram_bytes = 4;
constexpr std::size_t stride = shortest_key_word - gram_bytes + 1;
constexpr unsigned hash_bits = 16;
// Beyond this a line is examined in overlapping parts.
constexpr std::size_t longest_line = 64 * kib;
constexpr std::size_t overlap = kib;

std::size_t hash_of(const char* letters) {
  std::uint32_t gram = 0;
  std::memcpy(&gram, letters, gram_bytes);
  return (gram | 0x20202020U) * 0x9E3779B1U >> (32 - hash_bits);
}

bool starts_ignoring_case(std::string_view text, const std::string& lower) {
  return text.size() >= lower.size() && strncasecmp(text.data(), lower.data(), lower.size()) == 0;
}

bool holds_ignoring_case(std::string_view text, const std::string& lower) {
  for (std::size_t at = 0; at + lower.size() <= text.size(); ++at) {
    if ((text[at] | 0x20) == (lower[0] | 0x20) && starts_ignoring_case(text.substr(at), lower)) return true;
  }
  return false;
}

// The position of the last piece, or npos.
std::size_t match(const std::string& lower, const Strings& pieces) {
  std::size_t at = 0;
  for (const std::string& piece : pieces) {
    if ((at = lower.find(piece, at)) == std::string::npos) return at;
    if (&piece != &pieces.back()) at += piece.size();
  }
  return at;
}

// The length of the escape sequence, or of its printed form, that starts here.
std::size_t colour_code_at(std::string_view text) {
  for (const std::string_view start :
       {"\x1b[", "^[[", "\\033[", "\\x1b[", "\\u001b[", "#033[", "\xE2\x90\x9B[", "\xEF\xBF\xBD["}) {
    if (!starts_with(text, start)) continue;
    const std::size_t last = text.find_first_not_of("0123456789;?", start.size());
    return last == std::string_view::npos ? text.size() : last + 1;
  }
  return 0;
}

// The length of the HTML tag that starts here. Backtraces have angle brackets of their own.
std::size_t tag_at(std::string_view text) {
  const std::size_t end = text.substr(0, 200).find('>');
  if (end == std::string_view::npos) return 0;
  const Strings words = split(text.substr(1, end - 1), "/ ");
  return !words.empty() &&
                 has(Strings{"span", "pre", "code", "div", "br", "p", "b", "i", "a", "td", "tr"}, words[0])
             ? end + 1
             : 0;
}

constexpr std::pair<std::string_view, char> stand_ins[] = {
    {"&nbsp;", ' '},       {"&lt;", '<'},          {"&gt;", '>'},          {"&amp;", '&'},
    {"&quot;", '"'},       {"&#39;", '\''},        {"&#x27;", '\''},       {"\xC2\xA0", ' '},
    {"\xE2\x80\xAF", ' '}, {"\xE2\x80\x98", '\''}, {"\xE2\x80\x99", '\''}, {"\xE2\x80\x9C", '"'},
    {"\xE2\x80\x9D", '"'}, {"\xE2\x80\x93", '-'},  {"\xE2\x80\x91", '-'},  {"\xE2\x80\x8B", '\0'},
    {"\xEF\xBB\xBF", '\0'}};

}  // namespace

std::string clean_line(std::string_view line) {
  std::string clean;
  while (!line.empty()) {
    char letter = line[0];
    std::size_t length = 1;
    if (static_cast<unsigned char>(letter) >= 0x80 || contains("\x1b^\\#<&", {&letter, 1})) {
      const auto* stand_in =
          find_first(stand_ins, [&](const auto& each) { return starts_with(line, each.first); });
      if (const std::size_t markup = letter == '<' ? tag_at(line) : colour_code_at(line); markup > 0) {
        letter = '\0';
        length = markup;
      } else if (stand_in != nullptr) {
        letter = stand_in->second;
        length = stand_in->first.size();
      }
    }
    if (letter == '\t' || letter == '\r') letter = ' ';
    if (letter != '\0' && (letter != ' ' || (!clean.empty() && clean.back() != ' '))) clean += letter;
    line.remove_prefix(length);
  }
  return std::string(trim(clean));
}

LogScanner::LogScanner(const std::vector<SignatureRow>& signatures) : gram_is_known_(1U << hash_bits) {
  for (const SignatureRow& signature : signatures) {
    const std::string& word = watched_.emplace_back(Watched{&signature, words_of(signature)}).words.at(0);
    // Any `stride` neighbouring positions will do, since the scan lands on one of them.
    for (std::size_t offset = 0; offset < stride; ++offset) {
      gram_is_known_[hash_of(&word[offset])] = 1;
      grams_.emplace(hash_of(&word[offset]), Gram{watched_.size() - 1, offset});
    }
  }
}

void LogScanner::scan(std::string_view lines) {
  // The line that holds the last hit.
  std::size_t start = 0;
  std::size_t end = std::min(lines.find('\n'), lines.size());
  for (std::size_t at = 0; at + gram_bytes <= lines.size(); at += stride) {
    const std::size_t hash = hash_of(&lines[at]);
    if (gram_is_known_[hash] == 0) continue;
    for (auto [gram, last] = grams_.equal_range(hash); gram != last; ++gram) {
      Watched& watched = watched_[gram->second.watched];
      if (at < gram->second.offset ||
          !starts_ignoring_case(lines.substr(at - gram->second.offset), watched.words[0]))
        continue;
      for (; end < at; ++lines_before_) end = std::min(lines.find('\n', start = end + 1), lines.size());
      if (std::exchange(watched.last_line, lines_before_ + 1) != lines_before_ + 1)
        examine(watched, lines.substr(start, end - start), lines_before_ + 1);
    }
  }
  for (; end < lines.size(); ++lines_before_) end = std::min(lines.find('\n', end + 1), lines.size());
}

void LogScanner::examine(Watched& watched, std::string_view line, std::uint64_t number) {
  if (!all_of(watched.words, [&](const std::string& word) { return holds_ignoring_case(line, word); }))
    return;
  // A log may repeat its one complaint a million times, and those are only counted.
  if (watched.sighting) {
    ++sightings_[*watched.sighting].count;
    return;
  }
  const std::string clean = clean_line(line);
  const std::size_t at = match(lower_case(clean), watched.signature->text);
  if (at == std::string::npos) return;
  watched.sighting = sightings_.size();
  sightings_.push_back({watched.signature, clean.substr(at > 300 ? at - 200 : 0, 400), number, 1});
}

void LogScanner::add(std::string_view piece) {
  const std::size_t from = pending_.empty() ? 0 : pending_.size() - 1;
  pending_ += piece;
  // Open MPI pads with NUL bytes, and a lone carriage return ends a line too.
  if (piece.find('\0') != std::string_view::npos) {
    pending_.erase(std::remove(pending_.begin() + static_cast<std::ptrdiff_t>(from), pending_.end(), '\0'),
                   pending_.end());
  }
  for (std::size_t at = from; (at = pending_.find('\r', at)) < pending_.size() - 1; ++at) {
    if (pending_[at + 1] != '\n' && pending_[at + 1] != '\r') pending_[at] = '\n';
  }
  const void* last_end = memrchr(pending_.data(), '\n', pending_.size());
  const std::size_t whole =
      last_end == nullptr
          ? 0
          : static_cast<std::size_t>(static_cast<const char*>(last_end) - pending_.data()) + 1;
  scan(std::string_view(pending_).substr(0, whole));
  pending_.erase(0, whole);
  if (pending_.size() <= longest_line) return;
  scan(pending_);
  pending_.erase(0, pending_.size() - overlap);
  for (Watched& watched : watched_) watched.last_line = watched.sighting ? watched.last_line : 0;
}

std::vector<Sighting> LogScanner::finish() {
  add("\n");
  return sightings_;
}

}  // namespace gpuaware
