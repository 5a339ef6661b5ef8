#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace dnv2::check {

struct ClassRow {
  std::string name;
  std::vector<std::size_t> counts;  // one for each heading
};

// Prints how many images a part of a dataset has, and then a row for each class.
void print_table(const std::string& part, std::size_t images, std::size_t backgrounds,
                 const std::vector<std::string>& headings, const std::vector<ClassRow>& rows);

}  // namespace dnv2::check
