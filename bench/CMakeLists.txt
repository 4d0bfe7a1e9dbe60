ufm_dependency(benchmark benchmark/benchmark.h libbenchmark-dev benchmark LIBRARIES benchmark)
ufm_stop_if_lacking()

add_executable(ufm_benchmarks benchmarks.cpp)
target_link_libraries(ufm_benchmarks PRIVATE ufm_bench ufm_theory dep::benchmark)
add_dependencies(ufm_benchmarks ufm)
