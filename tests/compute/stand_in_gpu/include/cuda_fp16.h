#pragma once

using __half = _Float16;  // NOLINT(bugprone-reserved-identifier): CUDA's name
