#pragma once

#include <CLI/CLI.hpp>

#include <string>

namespace dnv2::cli {

// Formats --help. Beside a flag it shows the kind of value or its choices, and the default. Ranges
// and conflicts are left to the error messages.
class HelpFormatter final : public CLI::Formatter {
 public:
  HelpFormatter() {
    enable_footer_formatting(false);  // it holds examples, which must not be wrapped
    column_width(38);
    right_column_width(61);
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_items_expected_max() == 0 || option->get_type_name().empty()) return {};
    const std::string type = option->get_type_name();
    const std::size_t choices = type.find(":{");
    std::string text = ' ' + (choices == std::string::npos ? type.substr(0, type.find(':'))
                                                           : type.substr(choices + 1));
    if (option->get_items_expected_max() > 1) text += "...";
    if (!option->get_default_str().empty()) text += " [" + option->get_default_str() + ']';
    return option->get_required() ? text + " REQUIRED" : text;
  }
};

}  // namespace dnv2::cli
