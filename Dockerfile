FROM python:3.11-slim AS build
WORKDIR /source
RUN python -m venv /opt/coverslip
# The build for CPUs alone saves 3 GB. For training on a GPU, remove this line.
RUN /opt/coverslip/bin/pip install --no-cache-dir torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
COPY . .
RUN /opt/coverslip/bin/pip install --no-cache-dir --constraint constraints.txt '.[train]'

FROM python:3.11-slim
COPY --from=build /opt/coverslip /opt/coverslip
ENV PATH=/opt/coverslip/bin:$PATH COVERSLIP_DATA=/data COVERSLIP_CACHE=/opt/cache NUMBA_CACHE_DIR=/opt/cache/numba
RUN useradd --uid 10001 --create-home coverslip && install --directory --owner coverslip /data /opt/cache
USER 10001
RUN coverslip warm-up --servers
EXPOSE 8000
CMD ["coverslip", "service", "web", "--host", "0.0.0.0"]
