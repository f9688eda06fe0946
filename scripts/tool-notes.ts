/**
 * What docs/tools.md adds under a tool or toolset: the forms of its arguments, and its limits.
 * These are for people. A tool's own description goes to every model, so it stays short.
 */
// oxfmt-ignore
export const TOOL_NOTES: Record<string, string[]> = {
  open_link: [
    "The reply is that of the tool which fits the link. That tool's toolset, teams and suspensions apply, and both calls count towards the rate limit.",
    'The host may be that of `GITLAB_URL` or `GITLAB_PUBLIC_URL`, or one that GitLab gives in its own URLs. The link of a project\'s milestone lists its open issues. No tool reads one environment by its link.',
  ],
  lookup: ["For `contributors`, GitLab counts the default branch's last 2,000 commits that are not merges, and counts a person once for each email address."],
  create_project: [
    "A fork goes into `namespace`, or else your own, and is as visible as its source and namespace allow. One team must be allowed both ends. An existing fork is reported, and is not brought up to date.",
    'To contribute from a fork, give `commit_changes` `merge_request: {"upstream": true}`, or call `save_merge_request` on the upstream project with `source_project`.',
    "Only GitLab's built-in templates work. The call waits about 24 seconds for GitLab to copy the files.",
  ],
  archive_project: ['GitLab cuts the links between forks for good, and closes the merge requests across them.'],
  repository: [
    "If a name is both a branch and a tag, write `refs/heads/NAME` or `refs/tags/NAME`, or keep `?ref_type=` in the URL. Otherwise a read takes the tag and says so, unless it is the default branch's name. Backslashes in a path separate folders and spaces at its ends are dropped, unless a file has exactly that name. A path in double quotes is read as a JSON string, which is how listings show awkward names.",
    'Exact search, `replace_in_files` and `resolve_conflicts` use git over HTTP, within the [limits on git](limits.md#git).',
  ],
  read_files: [
    'Whole files come first, and the reply names what did not fit. Only the first 2 MB of a line can be read. `final_newline: none` marks a file that lacks one.',
    'UTF-16 with a byte order mark is shown as text. In other files, a byte that is not UTF-8 is shown as `�`.',
    "A notebook's plots and long `data:` URLs are shown as `[masked:embedded-data]`. Ask for that line alone to see the data.",
  ],
  search_code: [
    'A regex has [RE2 syntax](https://github.com/google/re2/wiki/Syntax), and is case-sensitive unless it begins with `(?i)`. As in `git grep`, `$` does not match before the CR of a CRLF. The filter `path:` matches any part of a path, and `filename:` and `extension:` its end. In a filter, `*` matches anything and a leading `-` excludes. Binary files and files over 1 MB are not searched. `context` shows at most 40 lines on each side, and none in a group.',
    "Where git cannot be used, or the repository is too large, GitLab's basic search answers, without regex or context. Queries that GitLab would not run, such as `this` alone, are then refused.",
    "In a group, only default branches are searched, and archived projects only if an allowlist names them. One call covers 12 projects for a regex and 24 to 36 for text, and `cursor` goes on as far as the 2,000th. With GitLab's advanced search, whose index may lag, one call covers all of them, up to 400 hits. `not_searched` names the projects that failed.",
  ],
  list_commits: ['`me` and `@alice` as `author` match that person. Other text matches any part of a name or email, and also that username.'],
  get_diff: ['`ref` also takes `a...b` and `a..b`, as in git. `in_tags` names the three lowest versions among the tags that hold a commit, if at most 300 do.'],
  commit_changes: [
    'Changes apply in order, so a file can be moved and then edited. A new branch starts at `base`, or else at `start` or the default branch. A merge request without a `target` goes to `start` or the default branch.',
    "Edits and replacements keep a file's line endings, byte order mark and mode. Base64 content is stored as sent. An edit with only `executable` changes only the mode.",
    'A file that would be shown masked or cut cannot be replaced. Symlinks and Git LFS pointers can only be moved or deleted. Folders and submodules cannot be deleted.',
    'The files that one call edits or replaces may total 20 MB, and one edit may change 20,000 places.',
    "GitLab's API cannot commit to a branch while a tag of the same name points elsewhere. `dry_run` makes this server's checks only, so GitLab may still refuse.",
  ],
  replace_in_files: [
    '`old` is case-sensitive, and matches within a line unless it holds a line break. With `regex`, `new` also takes `${name}`, `$&` and `$$`. A glob without a slash matches at any depth.',
    '`left_alone` names files that are over 1 MB, are not UTF-8, or have a match beside masked text. Binary files, symlinks and Git LFS files are skipped. One call changes at most 100,000 places, with 8 MB of new text.',
    '`projects` takes up to 50, and if one is refused nothing is written. Each takes four API requests and three by git. If GitLab allows you 100 a minute, 50 take about two minutes.',
  ],
  list_merge_requests: [
    'A date means the start of that day in UTC, and a merge date selects merged ones. `total` is left out where it is not known, as above 10,000 rows, or about 1,000 with merge dates.',
    "In a group, name people by username. Its rows have no pipeline status or approvals, and open work in archived projects is left out. A fork's pipeline is `unknown`, and under Sudo so are all but the first 20.",
    "`path` checks 50 merge requests a call, and knows a renamed file by its new path only. It needs one project, and does not work under Sudo. A row has the `sha` if it is the only one, or is mergeable with a passed pipeline.",
    'A group that is allowed as a whole takes one GitLab request a page. Otherwise each allowed subgroup and project takes one, up to 50 (24 with `search`), so allow a subgroup rather than its projects one by one. The same holds for `list_issues`.',
  ],
  get_merge_request: [
    'It gives every open thread and the latest three plain comments, or all of those if `show` names `threads` and none is open. A merged one has `in_tags`, as in `get_diff`. `since: "me"` starts at the head that you last approved, or began a thread on. It needs your own GitLab user.',
    'A long diff starts with a list of all files. In a diff of over 6,000 characters, a change that is made in five or more places is shown once, as a rule, and `folded` lists its lines. Long changes to lock files and generated files are shown only when `path` names them.',
    "`since` leaves out what a rebase brought in from the target. It shows a file's whole change, and says so, if the file is binary or was in conflict, and after 30 files that differ.",
    'The call waits up to four seconds for GitLab to catch up with a push, and then says what is `stale`. Of a fork that you may not reach, it shows the diff but not the name, branch or pipeline.',
  ],
  list_threads: ["A row with a `thread` begins one, and the rows without are its replies. A thread shows about 120 tokens of its code, unless it is resolved and was not asked for by `note`. GitLab's own events, such as \"mentioned in\", are left out, since they can name a project that you may not reach."],
  save_merge_request: ["`assignees` and `reviewers` replace the whole list, and the reply names whoever was removed. A new merge request gets the project's default for `remove_source_branch`."],
  review_merge_request: [
    'A review holds at most 50 comments, which GitLab may list in any order. A `path` without a line comments on the whole file. A suggestion on a range must say how many lines it replaces, as `suggestion:-2+0` does for three.',
    '`approve` needs the right to call `approve_merge_request`. `request_changes` needs you to be a reviewer, and a GitLab newer than 18.3, such as 18.9. You publish a `draft` yourself, in GitLab.',
    'Reviews, `replies` and suggestions are refused on a merge request with more than 5,000 threads and events.',
  ],
  comment: ["`thread` is the eight characters that replies show, or GitLab's whole id. `replies` takes up to 40 threads. Nobody else's comment can be changed, even by a maintainer."],
  resolve_conflicts: [
    'For each file in conflict, give one of `hunks`, `keep` or `content`. `both` puts the source first. Without `files`, the call brings a branch that has no conflict up to date.',
    'The call is refused if the branch has left `sha`, or if the target has changed the conflicts since you read them. `content` is refused if it drops all that one side changed outside the conflicts.',
    'The server cannot merge a possible rename, several merge bases, a file with a merge driver, a submodule that both sides changed, a file against a folder or symlink, a name that is not UTF-8, or into a project that requires signed commits. Rebase instead, redo the change on a new branch, or merge in a clone. An ordinary commit with both texts does not end a conflict.',
    "A file of over 4 MB or 200,000 lines is settled as a whole. For a fork, you must be allowed to push to it, and the target's newer commits may total 32 MB.",
  ],
  list_issues: ['With `descriptions`, each row has the first 300 characters of the description, and after a `search` 120, from the line that matches. With a `milestone` or `iteration` and no `search`, the reply also gives the progress, such as `3 of 10 closed`.'],
  get_issue: ['It shows the first 100 related merge requests and children. Links into projects that you may not reach are left out.'],
  create_issue: ["With an issue as `parent` it makes a task, which is confidential if its parent is. Where the project has a default template, a blank description becomes \"No description.\", since GitLab would run the template's quick actions."],
  update_issues: [
    "Name a person by username, by full name or as `me`, and give `[]` to remove all assignees. A label's words may come in any order, so `high priority` finds `priority::high`. An unknown label is refused, never created. `iteration` takes a title, a date, `current` or `next`. In `estimate` and `spent`, a day is 8 hours and a week 5 days, and `-30m` takes time off.",
    'Epics as parents, iterations, statuses and weights need GitLab Premium. Epics themselves cannot be read or changed. `duplicate_of` and `move_to` need write access to both projects.',
    'The reply sorts the issues into `updated`, `failed` and `incomplete`, where GitLab silently dropped a part, such as a second assignee on the Free tier. `removed` names the assignees and scoped labels that gave way.',
    "Each issue takes one to a few GitLab requests. If GitLab's rate limit is hit, `failed` names exactly the issues that are left, and the same call finishes them.",
    'A description of over about 3,000 tokens can be edited but not replaced.',
  ],
  list_pipelines: ["A job is flaky if it both failed and passed on one commit and ref. One call looks through the project's newest 1,000 jobs."],
  get_pipeline: [
    "A retried job is shown with its `earlier_attempts`. A `ref` that is both a branch and a tag means the branch.",
    'One call reads 5 logs, with 1,500 tokens for the first and about 700 for each other. It names 25 more failed jobs and 2 failed tests for each log, and follows 8 child and downstream pipelines. The excerpt is chosen by English words for failure, so use `get_job_log` if it misses the cause.',
    "`configuration_error` says why GitLab could not make a pipeline, `outside_checks` lists what systems such as Jenkins report, and `outdated` means that the newest commit has no pipeline yet.",
  ],
  get_job_log: ["`search` shows about 40 lines a call, with the two after each of its first three matches. If it has a capital letter, matches in another case are only counted, unless there is no exact one. Colour codes and timestamps are removed, so line numbers can differ from GitLab's. A line is shown up to 2,000 characters, and searched up to 2 MB, less the last 4,096 characters before that cut, which may hold part of a secret. The download must end within `GITLAB_TIMEOUT_SECONDS`."],
  retry_pipeline: ['`jobs` takes up to 15 jobs of one pipeline. GitLab does not retry a child pipeline with its parent, so the reply names the child.', 'A job that never ran counts as destructive because GitLab does not say whether it was a manual or delayed deployment.'],
  merge_merge_request: [
    '`approve` needs the right to call `approve_merge_request`. If GitLab then refuses the merge, the approval stands.',
    'If the source branch is to be deleted and you may not write it, the merge keeps it and says so. A merge train cannot keep it, so that merge is refused.',
    "Where the project uses merge trains, this joins the train, which takes no `message`. A `squash` that goes against the project's rule is refused.",
    '`auto_merge` never merges past a pipeline that has failed or is still to come, and merges at once in a project without CI. Before GitLab 19 it cannot be set once the pipeline has passed. GitLab cancels it when someone pushes.',
  ],
  get_blame: ['Lines are cut at 300 characters. For up to three commits, it also gives the merge request and the start of the message.'],
  pick_commit: [
    'With `iid`, the merge or squash commit is picked, so a fast-forward without squashing is refused. A revert with `merge_request` needs no `start`.',
    'A merge commit is picked as its change to the first parent. A `Co-authored-by:` trailer credits the original author.',
    'When GitLab cannot list every file (1,000 or more, a cut diff or a first commit), the pick is destructive, and a team with path rules is refused.',
  ],
  delete_ref: ["`branches` takes up to 15, and if one has moved or is refused, none is deleted. The default branch and a tag with a release are refused. GitLab closes the branch's open merge requests. The reply says how to restore the ref."],
  lint_ci: [
    'The check is static: `rules` are not evaluated, and `content` takes its local includes from the default branch. The merged YAML is never shown. If a committed file includes a project that you may not reach, only the verdict is shown.',
    "GitLab resolves includes with the server's rights. So `content` is refused if it has a `remote` include, an include from a project that you may not reach, a variable in an include other than GitLab's harmless predefined ones, `expand_vars`, or a YAML tag other than `!reference`.",
  ],
  read_artifact: ["Listing a job's files needs GitLab 18.8."],
  list_environments: ['A call lists at most 20. `later_attempt` is a newer deployment that failed or still runs.'],
  cancel_pipeline: ['`pipelines` takes up to 30.'],
  run_pipeline: ['Give every value as text. New projects on gitlab.com allow no pipeline variables. If the reply to a run with `inputs` is lost, its outcome stays unknown.'],
  save_schedule: [
    "A schedule runs as its owner in GitLab, and goes on even if that person is suspended here. Only the owner or an administrator can change it. Its variables and inputs are never shown, and are set in GitLab. Creating the same schedule twice makes only one.",
    "The team's `branches` or `tags` must allow its ref. Under path rules, a schedule with variables or inputs counts as CI configuration, except for pausing.",
  ],
  prepare_release: [
    "The last tag is the newest of the project's 20 newest tags that is in the branch's history, or else the newest of all. One call reads 1,000 commits and 1,000 merge requests.",
    "After a fast-forward merge without squashing, the merge request's earlier commits are also listed as direct commits.",
  ],
  create_release: ["A tag that exists at another commit, or that has a branch's name, is refused. With `tag_only`, `notes` is the tag's message."],
  my_work: [
    "With `since`, `did` lists what the person worked on, from the latest 500 events in at most 20 projects, and `own_merged` their merged merge requests. GitLab shows no events of a private profile to others.",
    "Pipeline statuses are `unknown` past the first ten projects, and a group's to-dos are left out. Before GitLab 19, an archived project's merge requests are left out only for its members.",
  ],
  get_attachment: ['PNG, JPEG, GIF and WebP files of up to 3.75 MB come back as images, in which nothing is masked.'],
  link_issues: ['It needs write access to both projects. `blocks` and `is_blocked_by` need GitLab Premium.'],
  save_label: ["A group's labels and milestones can be used, but not changed."],
  attach_file: ['A file may have 5 MB, and its link works in the same project. In a public project anyone with the link can fetch it, even from a confidential issue. Elsewhere that is true of images, unless the project requires authentication to view media files.'],
  react: ["`emoji` also takes `:tada:`, `+1` and common emoji such as 👍. `remove` takes back only your own reaction. GitLab marks your to-dos for that issue or merge request as done."],
  save_wiki_page: [
    'A page keeps its folder, format and front matter, but GitLab turns spaces in its file name into hyphens. Only Markdown, RDoc, AsciiDoc and Org pages can be saved.',
    'Branch and path rules do not apply to wikis, and group wikis cannot be reached.',
  ],
  read_snippet: ["Personal snippets are refused, since no allowlist could cover them. A snippet's comments are not shown."],
  save_snippet: ['A new snippet is private by default. A write to a snippet counts as visible to the whole project, so in a public project it can need approval. Change its visibility, rename its files or delete it in GitLab.'],
  list_vulnerabilities: ["It shows no descriptions, evidence or code, and withholds the title of a leaked secret. One call filters 1,000 entries."],
  research: ["These two tools have the shapes that ChatGPT's deep research and company knowledge ask for."],
  search: [
    'One search covers up to 4 groups and 8 other projects, or 16 projects with a single `in:`, chosen from the 500 most recently active. Without advanced search, code and wikis are searched in 8 projects, for one exact phrase. Archived projects need `project:`.',
    'It gives at most 20 results, from at most 24 GitLab searches. A last result with the id `search-coverage` says what was left out.',
  ],
  fetch: ['A long document comes in parts, and `metadata.next` is the id of the next.'],
  administration: [
    "`MCP_TOOLSETS=all` leaves this toolset out, so name it. Once it is served, a team with `tools: all` has it too. A group must be allowed as a whole.",
    "A change that widens access needs [the person's approval](guardrails.md#approving) of that very call, whatever the policy says. That means adding a member, raising or extending a role, making a group more visible, and adding, relaxing or removing a branch's protection.",
  ],
  set_member: ['Nobody is invited by email, and custom roles are given only in GitLab. Removing someone from a group leaves their own memberships inside it. Where GitLab queues a role for approval, the result is `requested, not in effect`.'],
  protect_branch: [
    "Adding a rule widens access, since it opens the protected CI variables to its branches, and GitLab applies the laxest rule that matches.",
    'A rule that names people, groups or deploy keys can be removed but not changed. A team\'s `branches` limit applies, and a team with path rules cannot use this tool.',
  ],
};
