#include "host/models/network/layer_files.hpp"

#include <fmt/format.h>

#include "host/base/errors.hpp"
#include "host/base/text.hpp"
#include "host/targets/examples.hpp"

namespace ufm {
namespace {

// The options that describe a text file may be meant for the targets' alone. So another file is
// read as it stands, and by them only if that fails.
template <class Read>
auto read_beside_targets(const InspectOptions& options, const char* option, const Read& read) {
  TableRequest request{.option = option, .may_be_wide = true};
  request.format.arrays = options.arrays;
  request.format.decimal = options.decimal;
  try {
    return read(request);
  } catch (const InputError&) {
    if (options.header == Header::automatic && options.delimiter == Delimiter::automatic &&
        options.skip_rows == 0 && options.quotes == Quotes::automatic) {
      throw;
    }
  }
  request.format.header = options.header;
  request.format.delimiter = options.delimiter;
  request.format.quotes = options.quotes;
  request.format.skip_rows = options.skip_rows;
  return read(request);
}

// Keras keeps its weights the other way round, and a vector is read as a column.
Matrix read_either_way(const InspectOptions& options, const char* option, const std::string& source,
                       Index rows, Index columns) {
  const bool is_bias = std::string_view(option) == "bias";
  return read_beside_targets(options, option, [&](const TableRequest& request) {
    Matrix values = read_table(source, request).values;
    if (values.rows() == rows && values.columns() == columns) return values;
    if (values.size() == 1 && is_bias) return Matrix::filled(rows, 1, values(0, 0));
    if (values.rows() == columns && values.columns() == rows) return values.transposed();
    reject_option(option, fmt::format("it is {} x {}, but these targets and features need {} x {}",
                                      values.rows(), values.columns(), rows, columns));
  });
}

// With --samples, either file may go on beyond them. Rows that may be dropped have to be held.
Rows open_features(const InspectOptions& options, Index samples) {
  return read_beside_targets(options, "features", [&](TableRequest request) {
    request.format.transpose = options.transpose;
    request.keeps_missing = options.drop_missing;
    const Rows stored = options.drop_missing
                            ? Rows::holding(read_table(options.features, request).values)
                            : stream_table(options.features, request);
    if (options.samples ? stored.count < samples : stored.count != samples) {
      reject_option("features",
                    fmt::format("it is {} x {}, but the targets have {}; both need one for each "
                                "sample, unless --samples takes the first of both",
                                stored.count, stored.columns, count_of(samples, "row")));
    }
    return Rows{samples, stored.columns, stored.read};
  });
}

Matrix read_bias(const InspectOptions& options, Index n) {
  if (options.bias.empty() || options.lacks_bias()) return {n, 1};
  const std::optional<double> number = parse_number(options.bias);
  if (number && std::isfinite(*number) && !std::filesystem::exists(options.bias)) {
    return Matrix::filled(n, 1, *number);
  }
  return read_either_way(options, "bias", options.bias, n, 1);
}

Table read_targets(const InspectOptions& options) {
  const std::vector<Index> samples =
      options.samples ? std::vector{*options.samples} : std::vector<Index>();
  TargetSource source(options, samples, options.drop_missing);
  return {source.take(options.samples.value_or(source.default_samples()), true), source.names(),
          source.notes(), source.warnings()};
}

}  // namespace

LayerFiles read_layer(const InspectOptions& options) {
  if (options.features.empty()) reject_option("features", "is required");
  if (options.weights.empty()) reject_option("weights", "is required");
  LayerFiles layer{read_targets(options), {}, {}};
  layer.features = open_features(options, layer.targets.values.rows());
  if (options.drop_missing) {
    Matrix kept = layer.features.whole();
    drop_incomplete_rows(kept, layer.targets.values, layer.targets.warnings);
    if (kept.rows() < 2) reject_option("drop_missing", "leaves fewer than 2 samples");
    layer.features = Rows::holding(std::move(kept));
  }
  const Index n = layer.targets.values.columns();
  layer.head = {read_either_way(options, "weights", options.weights, n, layer.features.columns),
                read_bias(options, n)};
  return layer;
}

}  // namespace ufm
