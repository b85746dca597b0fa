export const STACKS = ['spring-boot', 'node', 'python', 'any'] as const;
export type Stack = (typeof STACKS)[number];

interface StackRecipe {
  /** The port and paths that the sample makes the app serve. */
  endpoints?: { port: number; health: string; actuator?: string };
  advice: string;
  sample?: { language: string; code(logFolder: string): string };
}

export const RECIPES: Record<Stack, StackRecipe> = {
  'spring-boot': {
    endpoints: { port: 9090, health: '/actuator/health', actuator: '/actuator/metrics' },
    advice: 'Add spring-boot-starter-actuator, and this to application.properties. Keep port 9090 off the internet.',
    sample: {
      language: 'properties',
      code: (logFolder) => `logging.file.name=${logFolder}/application.log
management.server.port=9090
management.endpoints.web.exposure.include=health,metrics
management.endpoint.health.show-components=always`,
    },
  },
  node: {
    endpoints: { port: 3000, health: '/health' },
    advice:
      'Write the log to a file and serve a health route, here with pino and Express on port 3000. ' +
      'PM2 writes log files already: set `path` below to /home/USER/.pm2/logs/*.log.',
    sample: {
      language: 'js',
      code: (logFolder) => `const log = pino(pino.destination('${logFolder}/app.log'));
app.get('/health', (request, response) => response.json({ status: 'UP' }));`,
    },
  },
  python: {
    endpoints: { port: 8000, health: '/health' },
    advice: 'Write the log to a file and serve a health route, here with FastAPI or Flask on port 8000.',
    sample: {
      language: 'python',
      code: (logFolder) => `logging.basicConfig(filename="${logFolder}/app.log", level=logging.INFO,
                    format="%(asctime)s %(levelname)s %(name)s %(message)s")

@app.get("/health")
def health():
    return {"status": "UP"}`,
    },
  },
  any: {
    advice:
      'Have the app write its log to a file, as text or JSON lines, and set `path` below to it. ' +
      'Any URL that answers 2xx while the app works can be its health URL.',
  },
};
