import { actions } from '../../actions/detector.js';
import { requests } from '../../requests/detectors.js';
import { statements } from '../../requests/statement-detector.js';
import { userRules } from '../../rules/detector.js';
import type { Detector } from '../detector.js';
import { errors } from './errors.js';
import { forwarder } from './forwarder.js';
import { growth } from './growth.js';
import { lifecycle } from './lifecycle.js';
import { probes } from './probes.js';
import { silence } from './silence.js';
import { usage } from './usage.js';
import { volume } from './volume.js';

/** They run in this order, so each sees what those before it have found. */
export const DETECTORS: Detector[] = [
  silence,
  forwarder,
  actions,
  lifecycle,
  probes,
  statements,
  requests,
  errors,
  usage,
  growth,
  volume,
  userRules,
];
