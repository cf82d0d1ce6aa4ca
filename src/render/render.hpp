// One report, several ways.
#pragma once

#include "gpuaware/report.hpp"

namespace gpuaware {

enum class Format { text, json, markdown, junit, env };
constexpr auto spellings(Format) { return words("text", "json", "markdown", "junit", "env"); }

struct Style {
  bool colour = false;
  // Everything, instead of one screen.
  bool verbose = false;
};

std::string render(const Report& report, Format format, Style style = {});

std::string render_text(const Report& report, Style style);
std::string render_markdown(const Report& report);
std::string render_junit(const Report& report);
std::string render_env(const Report& report);

// "GPU-aware MPI: NO, but one setting fixes it".
std::string verdict_line(const Report& report);
// The labelled lines under it, which text and Markdown share.
std::vector<Note> overview(const Report& report, bool verbose);
// A program's libraries as an indented tree.
std::vector<std::string> library_tree(const Program& program);

}  // namespace gpuaware
