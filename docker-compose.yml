x-zorse: &zorse
  build:
    context: .
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  env_file:
    # Any other ZORSE_* or AWS_* settings.
    - path: .env
      required: false
  environment:
    ZORSE_REDIS_URL: redis://redis:6379/0
    # Without one, the API makes a key on its first start and prints it.
    ZORSE_API_KEY: ${ZORSE_API_KEY:-}
  volumes:
    - data:/data
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: redis:7-alpine
    user: redis
    # Nothing to persist: jobs live in the database, and lost messages are sent again.
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s

  api:
    <<: *zorse
    command: [zorse, serve, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, zorse, health, api]

  translate-worker:
    <<: *zorse
    command: [zorse, worker, --queue, translate]
    healthcheck:
      test: [CMD, zorse, health, translate]

  job-worker:
    <<: *zorse
    command: [zorse, worker, --queue, jobs]
    stop_grace_period: 30s # time to save a checkpoint
    healthcheck:
      test: [CMD, zorse, health, jobs]

volumes:
  data:
