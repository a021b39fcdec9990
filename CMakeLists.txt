cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(ImageConfidence)

set(EXTENSION_CONTRIBUTORS "ImageConfidence contributors")
set(EXTENSION_DESCRIPTION "Shows how far to trust a contour or a registration, with confidence regions in millimetres. For research; not a medical device.")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE.txt")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")
# These need the repository's public address; see docs/packaging.md.
set(EXTENSION_HOMEPAGE "")
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Ships the calling folder's Python files and resources, into one folder that all modules share.
function(add_scripted_folder name)
  set(here "${CMAKE_CURRENT_SOURCE_DIR}")
  file(GLOB_RECURSE scripts RELATIVE "${here}" CONFIGURE_DEPENDS *.py)
  file(GLOB_RECURSE resources RELATIVE "${here}" CONFIGURE_DEPENDS *.json *.png *.typed *.ui)
  slicerMacroBuildScriptedModule(NAME ${name} SCRIPTS ${scripts} RESOURCES ${resources} ${ARGN})
endfunction()

add_subdirectory(Shared)
add_subdirectory(CurveSampling)
add_subdirectory(RegistrationConfidence)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
