import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RulePreview, RuleView } from '../../backend/api-types.js';
import { plural } from '../../common/format.js';
import { request, requestJson } from '../api.js';
import { Badge } from '../ui/badges.js';
import { Card } from '../ui/card.js';
import { Field, Form, type FormValues, MutationButton, Select } from '../ui/forms.js';
import { Icon } from '../ui/icon.js';
import { Loaded, Problem } from '../ui/states.js';
import { useResource } from '../use-resource.js';
import { List, Row } from './list.js';

export function Rules(): VNode {
  const list = useResource<{ rules: RuleView[] }>('rules', 5000);
  return (
    <>
      <Loaded resource={list}>
        {({ rules }) => (
          <List
            title="Your own rules"
            empty="No rule yet. A rule alerts when some text appears in the logs, or stops appearing."
          >
            {rules.map(({ name, description, severity, problem }) => (
              <Row
                key={name}
                title={
                  <>
                    {name}
                    {severity === 'critical' && <Badge tone="down">Critical</Badge>}
                    {problem && <Badge tone="degraded">Suspended</Badge>}
                  </>
                }
                about={`Fires when ${description}.`}
                buttons={(mutation) => (
                  <MutationButton
                    mutation={mutation}
                    label="Remove"
                    question={`Remove the rule ${name}?`}
                    task={() => request(`rules/${encodeURIComponent(name)}`, { method: 'DELETE' }).then(list.reload)}
                  />
                )}
              >
                {problem && <Problem>{problem}</Problem>}
              </Row>
            ))}
          </List>
        )}
      </Loaded>
      <NewRule onAdded={list.reload} />
    </>
  );
}

function NewRule({ onAdded }: { onAdded(): void }): VNode {
  const [field, setField] = useState('text');
  const [condition, setCondition] = useState('appears');
  const [preview, setPreview] = useState<RulePreview | undefined>(undefined);

  function post<Answer>(path: string, { count, ...values }: FormValues): Promise<Answer> {
    setPreview(undefined);
    return requestJson(path, { method: 'POST', body: { ...values, count: count && Number(count) } });
  }
  async function add(values: FormValues, form: HTMLFormElement): Promise<void> {
    const added = await post<{ name: string; preview: RulePreview }>('rules', values);
    setPreview({ ...added.preview, summary: `Added ${added.name}. ${added.preview.summary}` });
    form.reset();
    setField('text');
    setCondition('appears');
    onAdded();
  }
  const tryOut = async (values: FormValues): Promise<void> => setPreview(await post('rules/preview', values));

  return (
    <Card title="Add a rule">
      <div class="card-body">
        <Form submitLabel="Add rule" onSubmit={add} secondary={{ label: 'Try on stored logs', onClick: tryOut }}>
          <Field label="Name" name="name" placeholder="refunds" maxLength={64} required />
          <Select label="Look for" options={{ text: 'A phrase', pattern: 'A pattern' }} onChange={setField} />
          <Select label="Severity" name="severity" options={{ warning: 'Warning', critical: 'Critical' }} />
          {field === 'text' ? (
            <Field
              label="Phrase"
              name="text"
              placeholder="refund issued"
              hint="At any level, in upper or lower case"
              required
              wide
            />
          ) : (
            <Field
              label="Pattern"
              name="pattern"
              placeholder="refund of \d{4,}"
              hint="RE2 syntax. Begin with (?i) to ignore case"
              required
              wide
            />
          )}
          <Select
            label="Fire when"
            options={{ appears: 'It appears', absent: 'It does not appear' }}
            onChange={setCondition}
          />
          {condition === 'appears' ? (
            <>
              <Field label="Times" name="count" type="number" min={1} placeholder="1" />
              <Field label="Within" name="within" placeholder="5m" />
            </>
          ) : (
            <Field label="For" name="absentFor" placeholder="26h" required />
          )}
          <Field label="Servers" name="servers" placeholder="all" hint="Such as: web-*, db" />
          <Field label="Source" name="source" placeholder="all" hint="As the logs page names it" />
        </Form>
        {preview && (
          <div class="notice tone-accent" role="status">
            <Icon name="info" />
            <div>
              <p>{preview.summary}</p>
              {preview.servers.map(({ serverName, firings, matches }) => (
                <p key={serverName} class="muted">
                  {serverName}: {plural(firings, 'time')}, {plural(matches, 'event')}
                </p>
              ))}
            </div>
          </div>
        )}
      </div>
    </Card>
  );
}
