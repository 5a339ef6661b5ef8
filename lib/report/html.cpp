#include "report/html.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

namespace dnv2::report {
namespace {

constexpr std::string_view kStyleSheet =
#include "page_css.inc"
    ;

}  // namespace

std::string html_text(std::string_view text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string section(std::string_view heading, std::string_view note, std::string_view layout,
                    std::string_view content) {
  if (content.empty()) return {};
  return fmt::format(
      "<section>\n<h2>{}</h2>\n<p class=\"note\">{}</p>\n<div "
      "class=\"{}\">\n{}</div>\n</section>\n",
      heading, note, layout, content);
}

std::string figure(std::string_view title, std::string_view remark, std::string_view content) {
  return fmt::format("<figure><figcaption><b>{}</b><span>{}</span></figcaption>{}</figure>\n",
                     title, remark, content);
}

std::string key(std::string_view style, std::string_view meaning) {
  return fmt::format(R"(<span class="key {}">{}</span>)", style, meaning);
}

std::string html_table(std::span<const TableRow> rows) {
  std::string table = "<table>\n";
  for (const TableRow& row : rows) {
    table += "<tr>";
    for (const std::string& cell : row) {
      table += fmt::format("<{0}>{1}</{0}>", &row == &rows.front() ? "th" : "td", html_text(cell));
    }
    table += "</tr>\n";
  }
  return table + "</table>\n";
}

std::string html_document(std::string_view title, std::string_view remark, std::string_view body) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0} · DetectNet_v2</title>
<style>
{1}</style>
</head>
<body>
<header>
<h1>{0}</h1>
<p class="note">{2}</p>
</header>
{3}</body>
</html>
)",
                     title, kStyleSheet, remark, body);
}

}  // namespace dnv2::report
