FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY scripts/build.js scripts/
COPY src src
RUN node scripts/build.js

FROM node:24-slim AS dependencies
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --omit=dev --ignore-scripts && mkdir state

FROM node:24-slim
WORKDIR /app
# Root owns these files, and the server writes only to STATE_DIR, so the file system can be read-only.
COPY --from=dependencies /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
# A new volume mounted here takes this folder's owner.
COPY --from=dependencies --chown=1000:1000 /app/state /var/lib/gitlab-mcp
ENV STATE_DIR=/var/lib/gitlab-mcp
ENV NODE_ENV=production
ENV HOST=0.0.0.0
ENV PORT=8080
# Left alone, V8 lets garbage pile up in proportion to the memory that it sees.
ENV NODE_OPTIONS="--max-semi-space-size=16 --max-old-space-size=512"
# Otherwise the C library keeps freed memory apart for each thread, and the process creeps up by some 20 MB.
ENV MALLOC_ARENA_MAX=2
# The image's `node` user, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=5s --start-period=10s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT}/healthz`).then((reply) => process.exit(reply.ok ? 0 : 1))"]
# No shell and no npm in between: SIGTERM reaches the server.
ENTRYPOINT ["node", "dist/main.js"]
CMD ["serve"]
