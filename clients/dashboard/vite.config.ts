import { defineConfig } from 'vite';

const server = process.env.UPKEEP_URL ?? 'http://127.0.0.1:7470';

export default defineConfig({
  resolve: { tsconfigPaths: true },
  // These are the first browsers with light-dark(), which the themes use.
  build: { target: ['chrome123', 'firefox124', 'safari17.5'], modulePreload: false },
  server: { proxy: { '/v1': { target: server }, '/auth': { target: server } } },
});
