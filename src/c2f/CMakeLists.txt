# The ROS package. Its folder is the Python package itself, which setuptools cannot build from within.
cmake_minimum_required(VERSION 3.20)
project(c2f NONE)

find_package(ament_cmake_core REQUIRED)
find_package(ament_cmake_python REQUIRED)
ament_get_python_install_dir(site)
ament_package_xml()
get_filename_component(root ${PROJECT_SOURCE_DIR}/../.. REALPATH)

install(DIRECTORY ./ DESTINATION ${site}/c2f
  PATTERN __pycache__ EXCLUDE PATTERN ament EXCLUDE PATTERN config EXCLUDE PATTERN models EXCLUDE)
install(DIRECTORY ${root}/config ${root}/models DESTINATION ${site}/c2f)
install(DIRECTORY ${root}/launch DESTINATION share/c2f PATTERN __pycache__ EXCLUDE)
configure_file(ament/PKG-INFO.in PKG-INFO)
install(FILES ${PROJECT_BINARY_DIR}/PKG-INFO DESTINATION ${site}/c2f.egg-info)
ament_environment_hooks(ament/pythonpath.dsv.in)

function(install_script name module destination)
  configure_file(ament/script.in scripts/${name})
  install(PROGRAMS ${PROJECT_BINARY_DIR}/scripts/${name} DESTINATION ${destination})
endfunction()

install_script(c2f c2f bin)
file(GLOB modules CONFIGURE_DEPENDS nodes/*.py)
foreach(path ${modules})
  file(STRINGS ${path} runs REGEX "^if __name__")
  if(runs)
    get_filename_component(name ${path} NAME_WE)
    install_script(${name} c2f.nodes.${name} lib/c2f)
  endif()
endforeach()

ament_package()
