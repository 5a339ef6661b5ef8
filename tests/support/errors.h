#pragma once

#include <gtest/gtest.h>

#include <string>

#include "base/error.h"

namespace dnv2::test {

// Returns the message of the error that `action` throws. The test fails if it throws none.
template <typename Expected = Error>
std::string error_of(const auto& action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  ADD_FAILURE() << "no error was thrown";
  return {};
}

}  // namespace dnv2::test
