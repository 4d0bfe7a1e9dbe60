#include "host/models/ufm/state_files.hpp"

#include <algorithm>

#include "host/base/text.hpp"
#include "host/io/files.hpp"
#include "host/io/table.hpp"

namespace ufm {

Index inspect_state(const std::filesystem::path& folder, Index samples, Index n, Bias bias,
                    Index depth) {
  const Index d = stream_table(folder / "H.npy").columns;
  if (const auto extra = folder / fmt::format("W{}.npy", depth); depth > 1 && is_there(extra)) {
    reject_option("init", fmt::format("{} is of a model deeper than {}", quote_path(extra), depth));
  }
  std::vector<Block> blocks = ufm_blocks(samples, d, n);
  std::ranges::copy(hidden_blocks(d, depth), std::back_inserter(blocks));
  for (const Block& block : blocks) {
    if (block.is_vector && bias == Bias::none) {
      if (!is_there(folder / "b.npy") || open_block(folder, block).whole().norm() == 0) continue;
      reject_option("init", "its b.npy is not zero, as --bias none needs; remove that file");
    }
    // Reading is what finds a value that is not finite.
    open_block(folder, block).for_each_stretch([](Index /*first*/, const Matrix& /*rows*/) {});
  }
  return d;
}

}  // namespace ufm
