import type { VNode } from 'preact';
import { Card } from '../ui/card.js';
import { Command } from '../ui/command.js';

export function AdminOnly(): VNode {
  return (
    <Card title="This needs an admin token">
      <div class="card-body">
        <p>Yours is read-only. On the backend's machine, this prints a link that signs you in as an admin:</p>
        <Command words="token create --admin" />
      </div>
    </Card>
  );
}
