#include "host/io/containers.hpp"

#include "host/base/errors.hpp"
#include "host/base/modules.hpp"
#include "host/base/text.hpp"
#include "host/io/foreign.hpp"

namespace ufm {
namespace {

// The signature may follow a user's block, as in MATLAB's files.
bool is_hdf5(std::string_view bytes) {
  for (std::size_t at = 0; at < std::min<std::size_t>(bytes.size(), 1 << 16);
       at = std::max<std::size_t>(512, 2 * at)) {
    if (bytes.substr(at).starts_with("\x89HDF\r\n\x1a\n")) return true;
  }
  return false;
}

std::unique_ptr<Container> open_hdf5(const InputFile& file) {
  const ModuleEntry entry = load_module(module_path("hdf5"), "ufm_open_hdf5");
  if (entry.address == nullptr) {
    throw MachineError(file.label() + " is HDF5, whose module does not load: " + entry.error +
                       ". Build with HDF5 installed, or save the array as .npy");
  }
  std::unique_ptr<Container> opened;
  entry.as<decltype(ufm_open_hdf5)>()(file, opened);
  return opened;
}

// An .npy file, or text.
class WithoutKeys final : public Container {
 public:
  explicit WithoutKeys(const InputFile& file) : file_(file) {}

  [[nodiscard]] std::vector<std::string> keys_like(const std::string& /*pattern*/) const override {
    return {};
  }

  [[nodiscard]] std::unique_ptr<ArrayReader> open(const std::string& key) const override {
    if (!key.empty()) {
      reject_file(file_.label(), "only .npz, safetensors and HDF5 files have keys. To pick " +
                                     quote(key) + " as a column, use --columns");
    }
    const bool is_npy = file_.content().bytes().starts_with(npy_magic[0]);
    return is_npy ? open_npy(bytes_of_file(file_), file_.label()) : nullptr;
  }

 private:
  const InputFile& file_;
};

}  // namespace

NpyBytes bytes_of_file(const InputFile& file) {
  const auto in = std::make_shared<std::ifstream>(open_input(file.path()));
  return {std::ssize(file.content().bytes()), [in, &file](Index offset, std::span<char> to) {
            if (!in->seekg(offset).read(to.data(), std::ssize(to))) {
              reject_file(file.label(), "reading it failed");
            }
          }};
}

std::unique_ptr<Container> open_container(const InputFile& file) {
  const std::string_view bytes = file.content().bytes();
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("PK\x05\x06")) return open_npz(file);
  if (is_hdf5(bytes)) return open_hdf5(file);
  if (is_safetensors(bytes)) return open_safetensors(file);
  reject_if_foreign(file);
  return std::make_unique<WithoutKeys>(file);
}

}  // namespace ufm
