# Dependencies are found by their files, which works alike for a system's packages, a conda
# environment and the plain folder that scripts/gather-deps makes. What is missing is gathered, so
# that one command can install it all.

# Notes a package by its names in Debian and in conda-forge. Only WANTED = ON can stop the build.
# conda is asked for them all, since its headers would hide those of the system's libraries.
function(ufm_note_package what is_found wanted debian conda)
  set_property(GLOBAL APPEND PROPERTY ufm_packages_conda ${conda})
  if(NOT is_found)
    set_property(GLOBAL APPEND PROPERTY ufm_packages_debian ${debian})
    if(wanted STREQUAL "ON")
      set_property(GLOBAL APPEND PROPERTY ufm_packages_needed ${what})
    endif()
  endif()
endfunction()

# Makes the target dep::<name>, or notes that it is missing.
function(ufm_dependency name header debian conda)
  cmake_parse_arguments(arg "" "WANTED;SUFFIX" "LIBRARIES" WANTED ON ${ARGN})
  find_path(UFM_${name}_INCLUDE ${header} PATH_SUFFIXES ${arg_SUFFIX})
  set(libraries "")
  foreach(library IN LISTS arg_LIBRARIES)
    find_library(UFM_${library}_LIBRARY ${library} PATH_SUFFIXES ${arg_SUFFIX})
    list(APPEND libraries ${UFM_${library}_LIBRARY})
  endforeach()
  if(NOT UFM_${name}_INCLUDE OR libraries MATCHES -NOTFOUND)
    ufm_note_package(${name} FALSE ${arg_WANTED} ${debian} ${conda})
    return()
  endif()
  ufm_note_package(${name} TRUE ${arg_WANTED} ${debian} ${conda})
  add_library(dep::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(dep::${name} INTERFACE ${UFM_${name}_INCLUDE})
  target_link_libraries(dep::${name} INTERFACE ${libraries})
  # conda-forge's libraries may use a newer C++ runtime than its compiler links against. That
  # runtime is there when the program runs.
  target_link_options(dep::${name} INTERFACE LINKER:--allow-shlib-undefined)
endfunction()

function(ufm_stop_if_lacking)
  foreach(kind IN ITEMS needed debian conda)
    get_property(${kind} GLOBAL PROPERTY ufm_packages_${kind})
  endforeach()
  if(NOT needed)
    return()
  endif()
  list(JOIN needed ", " needed)
  list(JOIN debian " " debian)
  list(JOIN conda " " conda)
  set(with_conda "\n  conda install -c conda-forge ${conda}\n")
  if(DEFINED ENV{CONDA_PREFIX})
    set(how "with${with_conda}")
  elseif(EXISTS /etc/debian_version)
    set(how "with\n  sudo apt-get install ${debian}\nor, in a conda environment,${with_conda}")
  else()
    set(how "in a conda environment, with${with_conda}")
  endif()
  message(FATAL_ERROR "To build ufm, this machine lacks: ${needed}. Install them ${how}"
                      "A wheel from scripts/wheel needs none of them.")
endfunction()
