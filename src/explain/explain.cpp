#include "explain/explain.hpp"

#include <fmt/core.h>

#include <utility>

#include "knowledge/secrets.hpp"
#include "render/escape.hpp"

namespace gpuaware {
namespace {

constexpr std::size_t width = 88;

std::string paragraph(std::string label, const std::string& text,
                      std::size_t most_lines = std::string::npos) {
  std::string lines;
  for (const std::string& line : wrap(printable(text), width, most_lines)) {
    lines += printable(fmt::format("   {:<9}{}", label, line)) + '\n';
    label.clear();
  }
  return lines;
}

struct Suspect {
  std::string id;
  std::vector<const Sighting*> evidence;
  int strongest = 0;
  double support = 0;
};

// A cause that a line names only in second place still gains from it.
std::map<std::string, double> support_in(const std::vector<Sighting>& sightings) {
  std::map<std::string, double> support;
  for (const Sighting& sighting : sightings) {
    double share = sighting.signature->weight * sighting.signature->weight;
    for (const std::string& id : sighting.signature->causes) support[id] += std::exchange(share, share / 2);
  }
  return support;
}

std::vector<Suspect> suspects_in(const std::vector<Sighting>& sightings) {
  const std::map<std::string, double> support = support_in(sightings);
  std::vector<Suspect> suspects;
  for (const Sighting& sighting : sightings) {
    // A more telling reading of the same line replaces a general one.
    const bool outranked = any_of(sightings, [&](const Sighting& other) {
      return other.line_number == sighting.line_number &&
             other.signature->weight > sighting.signature->weight;
    });
    if (outranked) continue;
    const Strings& causes = sighting.signature->causes;
    const std::string& id = *std::max_element(
        causes.begin(), causes.end(),
        [&](const std::string& a, const std::string& b) { return support.at(a) < support.at(b); });
    Suspect* suspect = find_first(suspects, [&](const Suspect& each) { return each.id == id; });
    if (suspect == nullptr) suspect = &suspects.emplace_back(Suspect{id, {}, 0, support.at(id)});
    const bool repeats_line = any_of(
        suspect->evidence, [&](const Sighting* known) { return known->line_number == sighting.line_number; });
    if (!repeats_line)
      suspect->evidence.insert(sighting.signature->weight > suspect->strongest ? suspect->evidence.begin()
                                                                               : suspect->evidence.end(),
                               &sighting);
    suspect->strongest = std::max(suspect->strongest, sighting.signature->weight);
  }
  std::stable_sort(suspects.begin(), suspects.end(), [](const Suspect& a, const Suspect& b) {
    return std::pair(a.strongest, a.support) > std::pair(b.strongest, b.support);
  });
  return suspects;
}

std::string describe(const Suspect& suspect, std::size_t number) {
  const CauseRow& cause = *find_cause(suspect.id);
  std::string text = printable(fmt::format("{}. [{}] {}", number, cause.id, cause.title)) + '\n';
  for (std::size_t index = 0; index < std::min<std::size_t>(suspect.evidence.size(), 2); ++index) {
    const Sighting& sighting = *suspect.evidence[index];
    const std::string repeats = sighting.count > 1 ? fmt::format(", and {} like it", sighting.count - 1) : "";
    text += paragraph("line", fmt::format("{}{}:", sighting.line_number, repeats)) +
            printable("            " + scrub(sighting.line)) + '\n';
  }
  const SignatureRow& signature = *suspect.evidence[0]->signature;
  Strings others;
  for (const std::string& id : signature.causes) {
    if (id != suspect.id) others.push_back(fmt::format("{} [{}]", find_cause(id)->title, id));
  }
  return text + paragraph("why", cause.explanation) + paragraph("help", signature.help) +
         paragraph("or", others.empty() ? "nothing else is known to give this line" : join(others, "; ")) +
         paragraph("settle", cause.settle);
}

}  // namespace

std::string explain_sightings(const std::vector<Sighting>& sightings) {
  if (sightings.empty()) return "nothing recognised: the log has no known sign of a GPU-aware MPI fault\n";
  Strings blocks;
  for (const Suspect& suspect : suspects_in(sightings))
    blocks.push_back(describe(suspect, blocks.size() + 1));
  return "Likely causes, in order\n\n" + join(blocks, "\n");
}

std::optional<std::string> explain_word(const std::string& word) {
  if (word == "applications") {
    std::string text = "How to turn GPU-aware MPI off\n";
    for (const ApplicationRow& row : knowledge().applications)
      text += printable("  " + application_off_text(row)) + '\n';
    return text;
  }
  const CauseRow* cause = find_cause(word);
  if (cause == nullptr) return std::nullopt;
  return printable(fmt::format("[{}] {}", cause->id, cause->title)) + '\n' +
         paragraph("why", cause->explanation) + paragraph("settle", cause->settle);
}

}  // namespace gpuaware
