/**
 * What an API area keeps on the instance, a group or a project. The function that makes the first value is its key:
 * with `const issues = (): Issue[] => []`, `project.state.of(issues)` is that project's list.
 */
export class AreaState {
  readonly #values = new Map<() => unknown, unknown>();

  of<T>(create: () => T): T {
    if (!this.#values.has(create)) this.#values.set(create, create());
    return this.#values.get(create) as T;
  }
}
