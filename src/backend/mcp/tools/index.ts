import { controlContainer } from '../../actions/tool.js';
import { getRequests } from '../../requests/tool.js';
import { diagnoseServer } from './diagnose-server.js';
import { fetchErrorLogs } from './fetch-error-logs.js';
import { getHealthStatus } from './get-health-status.js';
import { getMetrics } from './get-metrics.js';
import { listContainers } from './list-containers.js';
import { listIncidents } from './list-incidents.js';
import { listDemoServers, listServers } from './list-servers.js';
import { searchKnowledge } from './search-knowledge.js';
import { searchLogsTool } from './search-logs.js';
import { getSetupGuide, registerServerTool } from './set-up.js';
import type { Tool } from './tool.js';

export const TOOLS: Tool[] = [
  diagnoseServer,
  fetchErrorLogs,
  getHealthStatus,
  getMetrics,
  getRequests,
  searchLogsTool,
  listServers,
  listIncidents,
  registerServerTool,
  getSetupGuide,
  listDemoServers,
  searchKnowledge,
  listContainers,
  controlContainer,
];
