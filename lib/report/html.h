// The parts that every page is made of. Except for html_text(), the functions take HTML, so escape
// any user's text first.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/table.h"

namespace dnv2::report {

// Escapes text for use in an HTML element or a quoted attribute.
std::string html_text(std::string_view text);

// Returns nothing if there is no content. `layout` is a class of page.css.
std::string section(std::string_view heading, std::string_view note, std::string_view layout,
                    std::string_view content);
std::string figure(std::string_view title, std::string_view remark, std::string_view content);
// Returns an entry of a legend, in the colour of a class of page.css.
std::string key(std::string_view style, std::string_view meaning);
// Returns a table whose first row has the headings. Its cells are plain text.
std::string html_table(std::span<const TableRow> rows);

// Returns a whole page, which needs no JavaScript and no network access.
std::string html_document(std::string_view title, std::string_view remark, std::string_view body);

}  // namespace dnv2::report
