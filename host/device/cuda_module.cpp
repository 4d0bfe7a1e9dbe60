#include "host/device/cuda_module.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "host/base/machine.hpp"
#include "host/base/modules.hpp"

namespace ufm {

std::optional<std::string> why_no_gpu() {
  std::error_code error;
  if (const auto module = environment("UFM_CUDA_MODULE")) {
    // A bare name is for the loader to find.
    if (module->find('/') == std::string::npos || std::filesystem::exists(*module, error)) {
      return std::nullopt;
    }
    return "the CUDA back end does not load: there is no " + *module;
  }
  if (!std::filesystem::exists(module_path("cuda"), error))
    return "this build has no CUDA back end";
  // Loading cuBLAS and cuSOLVER only to find no driver is slow.
  if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) == nullptr)
    return "no NVIDIA driver is installed";
  return std::nullopt;
}

GpuSearch find_gpus(const std::vector<int>& ordinals, std::optional<int> turn) {
  if (const auto obstacle = why_no_gpu()) return {{}, {*obstacle}};
  const ModuleEntry entry =
      load_module(environment("UFM_CUDA_MODULE").value_or(module_path("cuda")), "ufm_find_gpus");
  if (entry.address == nullptr) {
    const bool lacks_library = entry.error.starts_with("libcu") || entry.error.starts_with("libnv");
    const char* const hint =
        ". Put CUDA's libraries on LD_LIBRARY_PATH or, with a wheel, pip install 'ufm[cuda]'";
    return {{}, {"the CUDA back end does not load: " + entry.error + (lacks_library ? hint : "")}};
  }
  GpuSearch search;
  entry.as<decltype(ufm_find_gpus)>()(ordinals, turn, search);
  return search;
}

}  // namespace ufm
