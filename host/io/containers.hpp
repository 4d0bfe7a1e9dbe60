// Finds the array in a file that is not text.
#pragma once

#include "host/io/input_file.hpp"
#include "host/io/npy.hpp"

namespace ufm {

// A file whose index of arrays is read once, however many of them are opened.
class Container {
 public:
  virtual ~Container() = default;
  // In any order. Empty for a format that has no keys.
  [[nodiscard]] virtual std::vector<std::string> keys_like(const std::string& pattern) const = 0;
  // Null for text. The result may outlive the container.
  [[nodiscard]] virtual std::unique_ptr<ArrayReader> open(const std::string& key) const = 0;
};

// The format is told by the content, not the name. `file` must outlive all that comes of this.
std::unique_ptr<Container> open_container(const InputFile& file);

// Read and not mapped, so that a large array leaves nothing in this process's memory.
NpyBytes bytes_of_file(const InputFile& file);

std::unique_ptr<Container> open_npz(const InputFile& file);

bool is_safetensors(std::string_view bytes);
std::unique_ptr<Container> open_safetensors(const InputFile& file);

}  // namespace ufm

// The HDF5 module's one exported function.
extern "C" [[gnu::visibility("default")]] void ufm_open_hdf5(
    const ufm::InputFile& file, std::unique_ptr<ufm::Container>& opened);
