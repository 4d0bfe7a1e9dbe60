include(GoogleTest)
ufm_dependency(gtest gtest/gtest.h libgtest-dev gtest LIBRARIES gtest_main gtest)
ufm_stop_if_lacking()
target_link_libraries(dep::gtest INTERFACE Threads::Threads)

ufm_layer(test_support FOLDER support
  SOURCES backends.cpp command.cpp
  PUBLIC ufm_comparison ufm_network ufm_sweep ufm_kernels_reference dep::gtest)
target_compile_definitions(ufm_test_support PUBLIC
  UFM_PROGRAM="$<TARGET_FILE:ufm>"
  UFM_MPIRUN="$<$<BOOL:${MPI_CXX_FOUND}>:${MPIEXEC_EXECUTABLE}>"
  UFM_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}"
  UFM_EMULATED_MODULE="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libufm_cuda_emulated.so")

ufm_layer(fuzz_targets FOLDER fuzz SOURCES targets.cpp PUBLIC ufm_sweep)
# Without libFuzzer it cannot be linked, but the linters still read it.
add_library(ufm_fuzzer_entry OBJECT fuzz/fuzzer.cpp)
target_link_libraries(ufm_fuzzer_entry PUBLIC ufm_fuzz_targets)
if(UFM_FUZZ)
  add_executable(ufm_fuzzer)
  target_link_libraries(ufm_fuzzer PRIVATE ufm_fuzzer_entry)
  target_link_options(ufm_fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# scripts/check-install builds it against the installed library. This is for the linters.
add_library(ufm_example OBJECT ../examples/sweep/main.cpp)
target_link_libraries(ufm_example PRIVATE ufm::ufm)

add_executable(ufm_tests
  bad_input_test.cpp bench_test.cpp classification_test.cpp conformance_test.cpp criterion_test.cpp
  cuda_test.cpp dynamics_test.cpp engine_test.cpp fault_test.cpp formats_test.cpp fuzz_test.cpp
  io_test.cpp mpi_test.cpp network_test.cpp reduction_test.cpp reference_test.cpp resume_test.cpp
  slurm_test.cpp solver_test.cpp study_test.cpp survey_test.cpp sweep_test.cpp theory_test.cpp
  transform_test.cpp verdict_test.cpp)
target_link_libraries(ufm_tests PRIVATE ufm_fuzz_targets ufm_test_support dep::eigen dep::json)
ufm_optimise_lightly(ufm_fuzz_targets ufm_test_support)
target_compile_options(ufm_tests PRIVATE -O0)
ufm_precompile_headers(ufm_tests WITH <gtest/gtest.h>)
# After a precompiled header, GCC 12 takes the intrinsics that Eigen includes for optimised.
set_property(SOURCE theory_test.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)
add_dependencies(ufm_tests ufm)
set(large "RealData.*:Large*:Gpu.*")
gtest_discover_tests(ufm_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "-${large}")
gtest_discover_tests(ufm_tests DISCOVERY_MODE PRE_TEST TEST_FILTER ${large}
                     PROPERTIES LABELS large RUN_SERIAL ON)

if(UFM_CUDA_VERSION AND UFM_EMULATION)
  add_subdirectory(emulation)
  add_dependencies(ufm_tests ufm_cuda_emulated)
endif()

# Passes when code with the dependencies of a target fails to compile for want of a header.
function(ufm_test_blindness name target header)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}_peeks.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "#include \"${header}\"\n")
  add_test(NAME Layers.${name}
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only ${source}
                   "-I$<JOIN:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,;-I>"
           COMMAND_EXPAND_LISTS)
  set_property(TEST Layers.${name} PROPERTY
               PASS_REGULAR_EXPRESSION "${header}.*(No such file|not found)")
endfunction()
ufm_test_blindness(TheSolverCannotSeeTheTheory ufm_ufm host/models/ufm_theory/minimum.hpp)
ufm_test_blindness(LearningCannotSeeThePopulation ufm_criterion
                   host/models/criterion_comparison/risk.hpp)
ufm_test_blindness(TheRunnerCannotSeeAModel ufm_runner host/models/ufm/options.hpp)
ufm_test_blindness(TheLibraryCannotSeeTheCommandLine ufm_api host/cli/command.hpp)
