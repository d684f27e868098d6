# Gives the workers the GPUs: docker compose -f docker-compose.yml -f docker/compose.gpu.yml up
x-gpu: &gpu
  deploy:
    resources:
      reservations:
        devices:
          - driver: nvidia
            count: all
            capabilities: [gpu]

services:
  translate-worker: *gpu
  job-worker: *gpu
