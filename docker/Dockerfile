# Cross-compiles one target on the build machine's own architecture, and packages it in /src/dist.
# scripts/docker-build.sh runs it, and copies the packages out.
ARG BASE_IMAGE=docker.io/library/debian:bookworm-slim

FROM ${BASE_IMAGE} AS tools
ARG TARGET=aarch64
WORKDIR /src
COPY scripts/lib scripts/lib
# apt's lists stay, as they name the mirror that the pinned sources come from.
RUN bash -c 'source scripts/lib/common.sh && need_toolchain "$TARGET" && need qemu-arm:qemu-user xz:xz-utils'

# This layer is reused until a pin or a toolchain changes.
FROM tools AS dependencies
ARG TARGET=aarch64
COPY CMakePresets.json ./
COPY toolchains toolchains
COPY cmake/Dependencies.cmake cmake/
COPY cmake/dependencies cmake/dependencies
COPY docker/dependencies-only.cmake CMakeLists.txt
RUN cmake --preset "$TARGET" && rm -rf build

FROM dependencies AS build
ARG TARGET=aarch64
COPY . .
RUN scripts/package.sh "$TARGET" && scripts/smoke-test.sh "$TARGET"
