execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# nanobind's own sources are not held to this project's warnings.
set_property(DIRECTORY PROPERTY COMPILE_OPTIONS "")
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS core.cpp)
get_property(made_here DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
list(FILTER made_here INCLUDE REGEX ^nanobind) # Its library is named after the ABI.
set_target_properties(${made_here} PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
target_compile_options(_core PRIVATE ${cxx_options})
target_link_libraries(_core PRIVATE ufm::ufm)
add_dependencies(_core ufm)

# With this folder on PYTHONPATH, the package works without being installed.
set(package ${CMAKE_CURRENT_BINARY_DIR}/ufm)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH "$ORIGIN/lib")
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS ufm/*)
list(FILTER entries EXCLUDE REGEX __pycache__) # Python makes its own beside the links.
foreach(entry IN LISTS entries ITEMS ${PROJECT_BINARY_DIR}/bin)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION .)
endif()
