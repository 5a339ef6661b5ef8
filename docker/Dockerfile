# Builds an image with the program and NVIDIA's libraries. Run this from the checkout's root:
#
#   docker build -f docker/Dockerfile -t detectnet_v2 [--build-arg CUDA=12] .

FROM mambaorg/micromamba:2-debian12-slim AS build
ARG CUDA=13
USER root
RUN apt-get update && apt-get install --yes --no-install-recommends xz-utils
COPY . /source
RUN CUDA_FROM_CONDA=$CUDA /source/scripts/package.sh \
 && tar --extract --file /source/dist/detectnet_v2.tar.xz --directory /opt \
 && /source/docker/copy_nvidia_libraries.sh /source/.env-cuda$CUDA /opt/nvidia

FROM debian:12-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates ffmpeg \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --create-home trainer
COPY --from=build /opt/nvidia /opt/nvidia
COPY --from=build /opt/detectnet_v2 /opt/detectnet_v2
ENV PATH=/opt/detectnet_v2/bin:$PATH \
    LD_LIBRARY_PATH=/opt/nvidia/lib \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000
WORKDIR /home/trainer
ENTRYPOINT ["detectnet_v2"]
CMD ["--help"]
