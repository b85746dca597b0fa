import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { IconButton } from './icon.js';

/** `children`, when given, is `text` with marks. */
export function CodeBlock({ text, children }: { text: string; children?: ComponentChildren }): VNode {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return (
    <div class="code-block">
      <pre>{children ?? text}</pre>
      {/* Browsers offer the clipboard on HTTPS and loopback only. */}
      {isSecureContext && (
        <IconButton name={copied ? 'check' : 'copy'} label={copied ? 'Copied' : 'Copy'} onClick={copy} />
      )}
    </div>
  );
}
