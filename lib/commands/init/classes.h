// Names and orders a dataset's classes, and looks for slips among them.
#pragma once

#include <string>
#include <vector>

#include "data/labels/annotations.h"

namespace dnv2::init {

// Returns the classes as the dataset spells them: those that it declares, in its order, and then
// the others alphabetically. Of several spellings, the commonest is taken.
std::vector<std::string> spelt_classes(const data::Annotations& annotations);

// Warns about each rare class whose name is nearly that of a common one, and names a file that has
// it.
void warn_about_misspelt_classes(const data::Annotations& annotations);

// Throws InputError for two classes whose names look the same but have different bytes, as when one
// has a non-breaking space or a separate accent. They would otherwise train as two.
void refuse_lookalike_classes(const data::Annotations& annotations);

}  // namespace dnv2::init
