# One image for the API and both kinds of worker. PyPI's torch brings its own CUDA libraries.
FROM python:3.14-slim

# Numba shares PyTorch's threads only through OpenMP. ZORSE_FAST_GPU needs the compiler.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src

RUN useradd --create-home zorse && install -d -o zorse -m 700 /data
USER zorse
WORKDIR /home/zorse
ENV ZORSE_DATA_DIR=/data HF_HOME=/data/hub NUMBA_CACHE_DIR=/data/kernels
EXPOSE 8000
CMD ["zorse", "serve", "--host", "0.0.0.0"]
