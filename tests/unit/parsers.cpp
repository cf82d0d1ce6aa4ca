// Seeded mutations of real input. Each parser must answer or refuse cleanly, which the sanitizers make
// strict. FUZZ_ROUNDS and FUZZ_SEED turn these into a longer search.
#include <catch2/catch.hpp>
#include <random>

#include "diagnosis/diagnose.hpp"
#include "discovery/enclosure.hpp"
#include "explain/difference.hpp"
#include "explain/explain.hpp"
#include "inspection/elf_file.hpp"
#include "inspection/switches.hpp"
#include "knowledge/secrets.hpp"
#include "launch/frames.hpp"
#include "render/render.hpp"
#include "supervision/layers.hpp"
#include "supervision/notice.hpp"
#include "synthetic.hpp"
#include "system/decoded_input.hpp"

using namespace gpuaware;

namespace {

long long setting(const char* name, long long otherwise) {
  return parse_integer(value_of(capture_environment(), name)).value_or(otherwise);
}

template <class Parse>
void fuzz(const std::string& original, int rounds, const Parse& parse) {
  std::mt19937_64 random(static_cast<std::uint64_t>(setting("FUZZ_SEED", 1)));
  const std::string notable("\0\n\r\t\x1b\xff\xc2 \"'\\%|[]{}<&$:=0199", 26);
  for (long long round = rounds * setting("FUZZ_ROUNDS", 1); round > 0; --round) {
    std::string text = original;
    for (std::uint64_t edits = 1 + random() % 4; edits > 0 && !text.empty(); --edits) {
      // Headers and tables are at the two ends.
      const std::size_t near = random() % std::min<std::size_t>(text.size(), 2048);
      const std::array<std::size_t, 3> places = {near, text.size() - 1 - near, random() % text.size()};
      const std::size_t at = places.at(random() % 3);
      switch (random() % 8) {
        case 0: text.erase(at, random() % 40); break;
        case 1: text.insert(at, text.substr(random() % text.size(), random() % 40)); break;
        case 2: text[at] = static_cast<char>(random()); break;
        default: text[at] = notable[random() % notable.size()];
      }
    }
    parse(text);
  }
}

std::vector<Sighting> scan(const std::string& log, std::size_t piece) {
  LogScanner scanner(knowledge().signatures);
  for (std::size_t at = 0; at < log.size(); at += piece) scanner.add(std::string_view(log).substr(at, piece));
  return scanner.finish();
}

}  // namespace

TEST_CASE("a damaged report is refused, or renders in every format") {
  Evidence evidence = synthetic::healthy(2, 2);
  evidence.planned.resize(40);
  evidence.run.results.resize(40);
  evidence.run.results[30].outcome = {Status::crash, "planted", {"MPI_Send", "copy"}, {{1, 0}}};
  const Report whole = diagnose(evidence);
  int opened = 0;
  fuzz(to_json(whole), 400, [&](const std::string& text) {
    try {
      const Report report = report_from_json(text);
      for (const Format format : {Format::text, Format::json, Format::markdown, Format::junit})
        REQUIRE(!contains(render(report, format), "\x1b"));
      REQUIRE(!compare_reports(whole, report, 30).text.empty());
      ++opened;
    } catch (const JsonError& error) {
      REQUIRE(*error.what() != '\0');
    }
  });
  CHECK(opened > 0);
}

TEST_CASE("a damaged ELF file is refused, or read within its bounds") {
  const ScratchDirectory scratch({});
  const std::string path = scratch.path() + "/damaged";
  std::string original;
  stream_decoded("/bin/true", [&](std::string_view piece) { original += piece; });
  fuzz(original, 400, [&](const std::string& bytes) {
    write_file(path, bytes);
    try {
      const ElfFile file(path);
      REQUIRE((!file.defines("MPI_Init") && !file.initial_value("opal_cuda_support") &&
               file.constant_from("Usage").size() <= bytes.size()));
    } catch (const std::runtime_error& error) {
      REQUIRE(contains(error.what(), path));
    }
  });
}

TEST_CASE("a log gives the same sightings however it is cut into pieces") {
  const std::string log =
      "a\r\n\x1b[1mcxil_map: write error\x1b[0m\n<b>x</b> Memory access fault by GPU "
      "node-1\rNBC_Start_round\nend";
  REQUIRE(scan(log, 1000).size() == 3);
  std::size_t piece = 0;
  fuzz(log, 300, [&](const std::string& text) {
    REQUIRE(explain_sightings(scan(text, 1 + piece++ % 17)) == explain_sightings(scan(text, 1000)));
  });
  CHECK(scan(std::string(200'000, 'x') + log + std::string(200'000, 'y'), 4096).size() == 3);
}

TEST_CASE("the small parsers take any line") {
  const Outcome outcome{Status::crash, "SIGSEGV: x", {"MPI_Put", "f"}, {{3, -1}}, true};
  CHECK(encode(decode_notice(encode_notice(outcome))) == encode(outcome));
  CHECK(parse_dying_line("3: " + dying_line(outcome, "MPI_Init"))->detail == outcome.detail);
  const std::string lines = frames_of(Fatal{outcome}) + encode_notice(outcome) + '\n' +
                            dying_line(outcome, "probe put (device, 16 B)") +
                            "\n| intra-node cfg#1 |\n| tagged message from cuda |\n| 0..8K | eager | sysv "
                            "|\nbml: Using sm btl for send\na = b # c\n";
  fuzz(lines, 1500, [](const std::string& text) {
    FrameReader frames;
    LayerReader layers;
    for (const std::string& line : split(text, "\n")) {
      std::optional<Event> event;
      frames.read(line, event);
      layers.read(line);
      parse_dying_line(line);
      REQUIRE(decode_notice(line).fatal);
    }
    REQUIRE((parse_configuration(text).size() <= text.size() && scrub(text).empty() == text.empty()));
  });
}

TEST_CASE("any word survives quoting for a shell, and a plan its launcher") {
  fuzz("it's a \"word\" $HOME `x` \\", 500, [](const std::string& word) {
    REQUIRE(shell_words(shell_line(Strings{word, ""})) == Strings{word, ""});
  });
  Request request;
  request.full = true;
  Plan plan{{"/a b/it's.so"}, plan_cases(request)};
  const std::string word = encode_plan(plan);
  CHECK((word.size() < 100'000 && shell_quote(word) == word));
  CHECK((decode_plan(word).cases == plan.cases && decode_plan(word).target.mpi == plan.target.mpi));
}

TEST_CASE("launchers are known by their documented variables") {
  const auto place = [](const Variables& environment) {
    const std::optional<Enclosure> found = find_enclosure(environment);
    return found ? fmt::format("{} {} {} {}", found->name, found->rank, found->ranks, found->local_rank)
                 : "alone";
  };
  CHECK(place({{"PALS_RANKID", "5"}, {"PMI_RANK", "5"}, {"PMI_SIZE", "8"}, {"PALS_LOCAL_RANKID", "1"}}) ==
        "PALS 5 8 1");
  CHECK(place({{"FLUX_TASK_RANK", "5"}, {"FLUX_JOB_SIZE", "8"}, {"FLUX_TASK_LOCAL_ID", "1"}}) ==
        "Flux 5 8 1");
  CHECK(
      place({{"JSM_NAMESPACE_RANK", "5"}, {"JSM_NAMESPACE_SIZE", "8"}, {"JSM_NAMESPACE_LOCAL_RANK", "1"}}) ==
      "jsrun 5 8 1");
  const Variables batch = {{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "8"}, {"SLURM_LOCALID", "0"}};
  CHECK(place(batch) == "alone");
  CHECK(place(with_settings(batch, {{"SLURM_STEP_NUM_TASKS", "1"}, {"SLURM_PTY_PORT", "9"}})) == "alone");
  CHECK(place(with_settings(batch, {{"SLURM_STEP_NUM_TASKS", "2"},
                                    {"MPI_LOCALRANKID", "1"},
                                    {"PMI_RANK", "5"},
                                    {"PMI_SIZE", "8"}})) == "Hydra 5 8 1");
}
