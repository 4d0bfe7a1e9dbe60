// Single-threaded products and inverses: by the BLAS and LAPACK that the build found, and otherwise
// by Eigen. Those are in a module, so that a sweep starts without them and their threads.
#pragma once

#include <string>
#include <tuple>

#include "kernels/common/product.hpp"

namespace ufm {

struct BlasRoutines {
  std::string name;
  void (*multiply_floats)(const Product<float>& one);
  void (*multiply_doubles)(const Product<double>& one);
  bool (*invert)(Index size, double* matrix);  // In its lower triangle, by columns.
  // While it has users, the library keeps to the calling thread, also for others in this process.
  void (*count_users)(int change);
};

class HostBlas {
 public:
  explicit HostBlas(bool wants_library = true);
  ~HostBlas() { routines_.count_users(-1); }
  HostBlas(const HostBlas&) = delete;
  HostBlas& operator=(const HostBlas&) = delete;

  [[nodiscard]] std::string name() const { return routines_.name; }

  template <class T>
  void multiply(Product<T> product) const {
    const auto multiply_one = std::get<void (*)(const Product<T>&)>(
        std::pair(routines_.multiply_floats, routines_.multiply_doubles));
    for (Index i = 0; i < product.batches; ++i) {
      multiply_one(product);
      for (auto* each : {&product.a, &product.b, &product.c}) each->data += each->batch_stride;
    }
  }

  // Of a positive definite matrix, which is overwritten. False if it is not one.
  bool invert(Index size, double* matrix, double* inverse) const;

 private:
  const BlasRoutines& routines_;
};

}  // namespace ufm

// Null if the library cannot be called from several threads.
extern "C" [[gnu::visibility("default")]] const ufm::BlasRoutines* ufm_blas_routines();
