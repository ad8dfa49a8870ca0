cmake_minimum_required(VERSION 3.18)
project(alight LANGUAGES CXX)

add_subdirectory(kernels)
