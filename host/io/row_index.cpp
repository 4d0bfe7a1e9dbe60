#include "host/io/row_index.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "host/base/text.hpp"

namespace ufm {
namespace {

struct Counts {
  double least = HUGE_VAL;
  double most = -1;
  bool rises = true;
};

// Empty unless the column's values are all whole and not negative.
std::optional<Counts> counts_in(const Matrix& values, Index column) {
  Counts counts;
  for (Index i = 0; i < values.rows(); ++i) {
    const double value = values(i, column);
    if (value < 0 || value != std::floor(value)) return std::nullopt;
    counts = {std::min(counts.least, value), std::max(counts.most, value),
              counts.rises && value > counts.most};
  }
  return counts;
}

bool repeats_none(const Matrix& values, Index column) {
  Matrix sorted = values.block(0, column, values.rows(), 1);
  std::ranges::sort(sorted.values());
  return std::ranges::adjacent_find(sorted.values()) == sorted.values().end();
}

// Filtering rows leaves gaps in their numbers, shuffling reorders them, and joining repeats them.
// The plainer the name, the more of that is allowed: X may also be a pixel's coordinate.
bool is_index(const Table& table, Index column, const Counts& counts) {
  constexpr std::array<std::string_view, 5> plain{"index", "level_0", "...1", "id", "idx"};
  constexpr std::array<std::string_view, 3> of_r{"X", "X.1", "V1"};
  const std::string& name = table.names[column];
  if (is_unnamed_index(name) || std::ranges::count(plain, lower_case(name)) > 0) return true;
  const bool is_of_r = std::ranges::count(of_r, name) > 0;
  const bool spans_rows = counts.least <= 1 && counts.most - counts.least + 1 ==
                                                   static_cast<double>(table.values.rows());
  if (counts.rises) return spans_rows || is_of_r || table.dropped > 0;
  return is_of_r && spans_rows && repeats_none(table.values, column);
}

}  // namespace

void question_index(Table& table) {
  constexpr Index least_rows = 8;
  const Matrix& values = table.values;
  if (values.rows() < least_rows || values.columns() < 2) return;
  for (Index j = 0; j < values.columns(); ++j) {
    if (j > 0 && !is_unnamed_index(table.names[j])) continue;
    const std::optional<Counts> counts = counts_in(values, j);
    if (!counts || !is_index(table, j, *counts)) continue;
    table.warnings.push_back(fmt::format(
        "the column {} counts from {} to {}, as an index does; to leave it out, name the others "
        "with --columns",
        quote(table.names[j]), counts->least, counts->most));
  }
}

}  // namespace ufm
