import { userBasic } from '../entities/accounts.ts';
import type { Call, Json } from '../http/call.ts';
import { found } from '../http/errors.ts';
import { paginate } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { now } from '../model/instance.ts';
import { findGroup } from '../model/lookups.ts';
import { signedIn } from '../model/permissions.ts';
import { type Todo, todos } from './activity.ts';
import { issuableUrl } from './issuables.ts';
import { issueEntity } from './issues.ts';
import { mergeRequestDetail } from './merge-request-entity.ts';
import { canRead, lineage } from './records.ts';

async function todoEntity(call: Call, todo: Todo): Promise<Json> {
  const { target, note } = todo;
  const { id, description, name, namespace, path, fullPath, createdAt } = target.project;
  return {
    id: todo.id,
    project: {
      id,
      description,
      name,
      name_with_namespace: `${namespace.fullName} / ${name}`,
      path,
      path_with_namespace: fullPath,
      created_at: createdAt,
    },
    author: userBasic(call.gitlab, todo.author),
    action_name: todo.action,
    target_type: target.kind,
    target: target.kind === 'Issue' ? issueEntity(call, target) : await mergeRequestDetail(call, target),
    target_url: issuableUrl(call.gitlab, target) + (note ? `#note_${note.id}` : ''),
    body: note?.body ?? target.title,
    state: todo.state,
    created_at: todo.createdAt,
    updated_at: todo.updatedAt,
  };
}

function ownTodos(call: Call): Todo[] {
  const user = signedIn(call);
  return call.gitlab.state
    .of(todos)
    .filter(
      ({ owner, target }) =>
        owner === user && call.gitlab.projects.has(target.project.id) && canRead(user, target),
    );
}

const finish = (todo: Todo): Todo => Object.assign(todo, { state: 'done', updatedAt: now() });

export function todoRoutes(api: Router): void {
  api.get('/todos', (call) => {
    const { params } = call;
    const wantedState = params.oneOf('state', ['pending', 'done']) ?? 'pending';
    const group = params.string('group_id') ? findGroup(call, 'group_id') : undefined;
    const rows = ownTodos(call).filter(({ state, action, author, target }) => {
      const fields = { action, author_id: author.id, project_id: target.project.id, type: target.kind };
      return (
        state === wantedState &&
        (!group || lineage(target.project).includes(group)) &&
        Object.entries(fields).every(([name, value]) => [undefined, `${value}`].includes(params.string(name)))
      );
    });
    return Promise.all(paginate(call, rows.reverse()).map((todo) => todoEntity(call, todo)));
  });
  api.post('/todos/mark_as_done', (call) => ownTodos(call).forEach(finish));
  api.post('/todos/:id/mark_as_done', (call) =>
    todoEntity(
      call,
      finish(
        found(
          ownTodos(call).find(({ id }) => id === call.params.integer('id')),
          'Todo',
        ),
      ),
    ),
  );
}
