// Loads pretrained_model_file into a backbone built from the spec, and reports frozen layers.
#pragma once

#include "base/diagnostics.h"
#include "model/graph/graph.h"
#include "model/io/model_file.h"
#include "spec/experiment.h"

namespace dnv2::training {

// Gives the backbone the stored weights that fit it, applies `freeze_pretrained_layers`, and logs
// what was loaded and skipped. Throws InputError if nothing fits. Messages point at `where`.
void load_backbone(graph::Graph& graph, const model_io::StoredWeights& stored,
                   const spec::Model& model, const Location& where);

// Logs the layers that are not trainable, and the batch norms whose statistics are frozen.
void report_frozen(const graph::Graph& graph);

}  // namespace dnv2::training
