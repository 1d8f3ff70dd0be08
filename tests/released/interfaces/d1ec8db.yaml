config:
  size: smoke
  benchmarks: []
  settings: {}
  cases: {}
  device: cpu
keys:
  adamw_l1:
    benchmark: [extra_methods, files, methods, pretrained, pretrained_steps, probing, probing.average,
      probing.averages, probing.every, repeats, seeds, seeds_per_job, sweep, sweep.at_dimension,
      sweep.at_steps, sweep.dimensions, sweep.noises, sweep.steps, text, text.field, text.include,
      text.tokenizer, training, training.accumulation, training.batch, training.clip, training.context,
      training.evaluation_windows, training.model, training.model.blocks, training.model.heads,
      training.model.preset, training.model.width, training.steps, widths]
    case: [accumulation, average, averages, batch, clip, context, evaluation_windows, every,
      extra_methods, field, include, input, lr, method, model, model.blocks, model.heads, model.preset,
      model.width, seed, steps, test, tokenizer, validation, weight_decay]
  asgo:
    benchmark: [convex_draws, convex_steps, equal_time, extra_methods, files, methods, seeds,
      seeds_per_job, text, text.field, text.include, text.tokenizer, training, training.accumulation,
      training.batch, training.clip, training.context, training.evaluation_windows, training.model,
      training.model.blocks, training.model.heads, training.model.preset, training.model.width,
      training.steps, tuning, tuning.factor, tuning.rate, tuning.trials, turns, variants]
    case: [accumulation, batch, clip, context, equal_time, evaluation_windows, extra_methods,
      field, include, input, method, model, model.blocks, model.heads, model.preset, model.width,
      seed, steps, test, tokenizer, tuning, tuning.factor, tuning.rate, tuning.trials, turns,
      validation, variants]
    apply: [field, include, tokens]
  auctions:
    benchmark: [ablations, ablations.*.batch, ablations.*.exact_sample, ablations.*.lotteries,
      ablations.*.menu_size, ablations.*.move_bundles, ablations.*.steps, ablations.*.support,
      check_generators, extra_methods, files, flow, flow.batch, flow.steps, holdout, holdout.test,
      holdout.validation, methods, overrides, overrides.*.batch, overrides.*.exact_sample, overrides.*.lotteries,
      overrides.*.menu_size, overrides.*.move_bundles, overrides.*.steps, overrides.*.support,
      problems, problems.*.additivity, problems.*.budget, problems.*.buyers, problems.*.buyers_per_market,
      problems.*.deviation, problems.*.diagonal, problems.*.distribution, problems.*.grow, problems.*.items,
      problems.*.jump, problems.*.keep_edge, problems.*.max_common, problems.*.methods, problems.*.min_bids,
      problems.*.only, problems.*.private, problems.*.resale, problems.*.spread, problems.*.substitutes,
      problems.*.training, problems.*.training.batch, problems.*.training.exact_sample, problems.*.training.lotteries,
      problems.*.training.menu_size, problems.*.training.move_bundles, problems.*.training.steps,
      problems.*.training.support, seeds, seeds_per_job, training, training.batch, training.exact_sample,
      training.lotteries, training.menu_size, training.move_bundles, training.steps, training.support]
    case: [extra_methods, flow, flow.batch, flow.steps, holdout, holdout.test, holdout.validation,
      input, lotteries, menu_size, method, one_buyer_per_file, seed, steps]
    apply: [one_buyer_per_file]
  bilevel_rl:
    benchmark: [extra_methods, methods, problems, problems.*.batch, problems.*.clip, problems.*.discount,
      problems.*.env, problems.*.episodes, problems.*.fast, problems.*.labels, problems.*.lanes,
      problems.*.mistakes, problems.*.only, problems.*.penalty, problems.*.policy, problems.*.queries,
      problems.*.reward, problems.*.runs, problems.*.segment, problems.*.smoothing, problems.*.steps,
      problems.*.teacher_noise, problems.*.time_limit, seeds, seeds_per_job, theory, theory.accuracies,
      theory.lqr_accuracies, theory.lqr_runs, theory.lqr_states, theory.lqr_steps, theory.runs,
      theory.solvers]
    case: [batch, clip, discount, env, episodes, extra_methods, fast, input, labels, lanes,
      method, mistakes, pairs, penalty, policy, queries, reward, seed, segment, smoothing, steps,
      teacher, teacher_noise, time_limit, trajectories]
    apply: [model]
  cdro:
    benchmark: [extra_methods, files, methods, models, problems, problems.*.bias_steps, problems.*.model,
      problems.*.only, problems.*.seeds, problems.*.task, problems.*.training, problems.*.training.batch,
      problems.*.training.budget, problems.*.training.cross_entropy, problems.*.training.every,
      problems.*.training.rank, problems.*.training.rates, problems.*.training.samples, problems.*.training.share,
      problems.*.training.steps, problems.*.training.trials, problems.*.training.updates, problems.*.triples,
      problems.*.validation, reading, reading.answers, reading.editor_limit, reading.group,
      reading.label, reading.labels, reading.limit, reading.max_tokens, reading.rules, reading.template,
      reading.test_limit, reading.text, seeds, seeds_per_job, training, training.batch, training.budget,
      training.cross_entropy, training.every, training.rank, training.rates, training.samples,
      training.share, training.steps, training.trials, training.updates, turns]
    case: [answers, batch, budget, cross_entropy, editor, editor_limit, every, extra_methods,
      group, input, label, labels, limit, max_tokens, method, model, rank, rates, rules, samples,
      seed, share, steps, template, test, test_limit, text, trials, updates, variants]
    apply: [device, label, text]
  dc_frank_wolfe:
    benchmark: [assignments, assignments.*.kind, assignments.*.size, calls, extra_methods, files,
      methods, problems, problems.*.calls, problems.*.kind, problems.*.size, problems.*.words,
      seconds, seeds, seeds_per_job]
    case: [best_known, calls, constraint, constraint.high, constraint.kind, constraint.low,
      constraint.radius, directed, distances, extra_methods, fixed, g, goal, ignore, input,
      intercept, linear, lmo, method, penalty, problem, radius, scale, seconds, seed, shape,
      smoothness, start, target, targets, tolerance]
    apply: []
  emulators:
    benchmark: [extra_methods, methods, problems, problems.*.equation, problems.*.horizon, problems.*.methods,
      problems.*.picard, problems.*.points, problems.*.scheme, problems.*.seed, problems.*.sizes,
      problems.*.sizes.*.depth, problems.*.sizes.*.modes, problems.*.sizes.*.width, problems.*.steps,
      problems.*.sweep, problems.*.sweep.horizon, problems.*.sweep.method, problems.*.sweep.picard,
      problems.*.sweep.reference, problems.*.sweep.unroll, problems.*.teacher, problems.*.test,
      problems.*.train, problems.*.training, problems.*.training.batch, problems.*.training.checks,
      problems.*.training.clip, problems.*.training.increment, problems.*.training.rate, problems.*.training.standardise,
      problems.*.training.unroll, problems.*.training.unrolled_share, problems.*.training.updates,
      problems.*.training.warmup, seeds, seeds_per_job]
    case: [axes, batch, boundary, dt, extra_methods, horizon, input, key, method, rate, reference,
      reference_axes, reference_dt, reference_key, seed, sizes, sizes.*.depth, sizes.*.modes,
      sizes.*.width, skip, space_stride, steps, time_stride, unroll, updates]
    apply: [axes, key, network, steps]
  error_feedback:
    benchmark: [accuracy, certified_rounds, compressors, extra_methods, files, hooks, hooks.rates,
      hooks.steps, methods, rounds, rows, seeds, seeds_per_job, theory, theory.cells, theory.epsilons,
      theory.kappas, theory.searches, theory.side]
    case: [L, accuracy, compressor, extra_methods, gradients, ignore, input, l2, loss, method,
      mu, rounds, seed, split, start, step, target, workers]
  extent:
    benchmark: [extra_methods, files, methods, problems, problems.*.dimension, problems.*.published,
      problems.*.published.batch, problems.*.published.blocks, problems.*.published.deep, problems.*.published.embedding,
      problems.*.published.hidden, problems.*.published.points, problems.*.published.processor,
      problems.*.published.rate, problems.*.published.steps, problems.*.size, problems.*.tuned,
      problems.*.tuned.batch, problems.*.tuned.blocks, problems.*.tuned.deep, problems.*.tuned.embedding,
      problems.*.tuned.hidden, problems.*.tuned.points, problems.*.tuned.processor, problems.*.tuned.rate,
      problems.*.tuned.steps, seeds, seeds_per_job, shapes, shapes.batch, shapes.clouds, shapes.dimension,
      shapes.hidden, shapes.kinds, shapes.latent, shapes.latent.batch, shapes.latent.blocks,
      shapes.latent.deep, shapes.latent.dimension, shapes.latent.embedding, shapes.latent.hidden,
      shapes.latent.points, shapes.latent.processor, shapes.latent.rate, shapes.latent.size,
      shapes.latent.steps, shapes.layers, shapes.points, shapes.rate, shapes.steps, shapes.test_clouds,
      tests, tests.clouds, tests.more_points, tests.points, transfer_steps]
    case: [cloud_id, columns, directions, extra_methods, input, kernel_size, key, method, network,
      network.batch, network.blocks, network.deep, network.embedding, network.hidden, network.points,
      network.processor, network.rate, network.steps, seed]
    apply: [cloud_id, columns, directions, kernel_size, key]
  generalized_smoothness:
    benchmark: [extra_methods, methods, network, problems, problems.*.calls, problems.*.eps,
      problems.*.kind, problems.*.noise, problems.*.norm, problems.*.only, problems.*.rank,
      problems.*.repeats, problems.*.rows, problems.*.size, problems.*.start, seeds, seeds_per_job,
      starts, trials]
    case: [calls, centre, data, eps, extra_methods, gamma, ignore, input, lower_bound, magnitudes,
      max_products, method, minibatch, rank, rho1, rho2, rows, seconds, seed, shape, start]
  gp_ucb:
    benchmark: [extra_methods, methods, problems, problems.*.dimension, problems.*.length, problems.*.noise_variance,
      problems.*.nu, problems.*.only, problems.*.refine, problems.*.side, problems.*.steps,
      searches, searches.*.batch, searches.*.evaluations, searches.*.initial, searches.*.only,
      searches.*.peers, searches.*.relocate, searches.*.task, seeds, seeds_per_job, with_peers]
    case: [batch, candidates, evaluations, extra_methods, factors, goal, initial, input, method,
      seed, space, target]
  heat_kernels:
    benchmark: [extra_methods, files, generations, methods, problems, problems.*.batch, problems.*.evaluations,
      problems.*.initial, problems.*.only, problems.*.peers, problems.*.relocate, problems.*.task,
      seeds, seeds_per_job, with_peers]
    case: [batch, candidates, evaluations, extra_methods, factors, goal, initial, input, method,
      seed, space, target]
  lithography:
    benchmark: [ablation, ablation.aligned, ablation.budgets, ablation.clips, cell, clips, correction,
      correction.assists, correction.band_weight, correction.draws, correction.epe_weight, correction.min_jog,
      correction.piece, correction.rules, correction.rules.space, correction.rules.width, correction.steps,
      extra_methods, field, field_methods, files, kernels, layer, methods, network, network.aligned,
      network.batch, network.blocks, network.clips, network.denoising_steps, network.embeddings,
      network.heads, network.learning_rate, network.updates, network.width, optics, optics.defocus,
      optics.dose_range, optics.index, optics.kernel_count, optics.na, optics.opening, optics.preset,
      optics.rotation, optics.sigma_in, optics.sigma_out, optics.source, optics.threshold, optics.wavelength,
      optics.window, raster, seeds, seeds_per_job, source_map]
    case: [cell, correction, correction.assists, correction.band_weight, correction.draws, correction.epe_weight,
      correction.min_jog, correction.piece, correction.rules, correction.rules.space, correction.rules.width,
      correction.steps, extra_methods, input, kernels, layer, mask, mask_cell, mask_layer, method,
      network, network.aligned, network.batch, network.blocks, network.clips, network.denoising_steps,
      network.embeddings, network.heads, network.learning_rate, network.updates, network.width,
      optics, optics.defocus, optics.dose_range, optics.index, optics.kernel_count, optics.na,
      optics.opening, optics.preset, optics.rotation, optics.sigma_in, optics.sigma_out, optics.source,
      optics.threshold, optics.wavelength, optics.window, raster, seed, source_map, tiling]
  mecefo:
    benchmark: [extra_methods, files, kills, layouts, methods, quality, quality.methods, quality.schedules,
      quality.training, rate_draws, rate_steps, schedule, seeds, seeds_per_job, text, text.field,
      text.include, text.tokenizer, training, training.accumulation, training.batch, training.clip,
      training.context, training.evaluation_windows, training.lr, training.model, training.model.blocks,
      training.model.heads, training.model.preset, training.model.width, training.replicas,
      training.savings, training.savings.low_rank, training.savings.rank, training.savings.recompute,
      training.savings.refresh, training.savings.skip, training.stages, training.steps, training.weight_decay,
      turns, widths]
    case: [accumulation, batch, checkpoint_every, clip, context, evaluation_windows, extra_methods,
      field, frozen_after, include, input, listen, lr, method, model, model.blocks, model.heads,
      model.preset, model.width, patience, rejoin_after, replicas, savings, savings.low_rank,
      savings.rank, savings.recompute, savings.refresh, savings.skip, seed, stages, steps, test,
      tokenizer, trace, validation, weight_decay]
    apply: [field, include, tokens]
  online_to_batch:
    benchmark: [extra_methods, files, methods, problems, problems.*.calls, problems.*.density,
      problems.*.features, problems.*.kappa, problems.*.l2, problems.*.loss, problems.*.only,
      problems.*.rows, problems.*.target, seeds, seeds_per_job]
    case: [calls, constraint, constraint.high, constraint.kind, constraint.low, constraint.radius,
      delta, extra_methods, ignore, input, intercept, l2, loss, method, scale, seed, shape,
      smoothness, start, target, tolerance]
    apply: []
  pwgf:
    benchmark: [extra_methods, files, flow, flow.delta, flow.eps, flow.gain, flow.length, flow.noise,
      flow.rescale_noise, flow.step_size, flow.steps, flow.trial_steps, flow.unit, methods,
      probes, probes.particles, probes.rate_runs, probes.runs, probes.tolerances, problems,
      problems.*.inputs, problems.*.kind, problems.*.only, problems.*.outputs, problems.*.particles,
      problems.*.samples, problems.*.starts, seeds, seeds_per_job]
    case: [bandwidth, columns, data, delta, dimension, eps, extra_methods, gain, input, length,
      method, noise, particles, rescale_noise, seed, start, step_size, steps, target, trial_steps,
      unit, weight]
  reg_sgd:
    benchmark: [extra_methods, files, grid, horizon, methods, problems, problems.*.angles, problems.*.blocks,
      problems.*.data_noise, problems.*.gradient_noise, problems.*.iterations, problems.*.kind,
      problems.*.only, problems.*.size, problems.*.start, problems.*.steps, seeds, seeds_per_job]
    case: [angles, axis, binning, blocks, counts, data, extra_methods, floor, input, layout,
      method, noise, offset, p, q, row, seconds, seed, span, start, step, steps, strength]
  rods:
    benchmark: [extra_methods, methods, problems, problems.*.calibration, problems.*.kind, problems.*.samples,
      problems.*.schedule, problems.*.schedule.sigma_max, problems.*.schedule.sigma_min, problems.*.schedule.steps,
      problems.*.steering, problems.*.steering.epsilon, problems.*.steering.flag_rate, problems.*.steering.radius,
      problems.*.steering.reject_rate, problems.*.steering.repair_radius, problems.*.steering.repair_rate,
      problems.*.steering.repair_window, problems.*.steering.residual_sigma, problems.*.steering.variance_window,
      problems.*.steering.window, problems.*.tuning, problems.*.updates, seeds, seeds_per_job,
      sweep, sweep.flag_rates, sweep.radii, sweep.windows]
    case: [batch, calibration, class_label, columns, epsilon, extra_methods, flag_rate, input,
      key, labels, method, radius, reject_rate, repair_radius, repair_rate, repair_window, residual_sigma,
      resolution, samples, seed, shape, sigma_max, sigma_min, steps, thresholds, updates, variance_window,
      window]
  semidiscrete_ot:
    benchmark: [budgets, extra_methods, files, methods, problems, problems.*.clustered, problems.*.dimension,
      problems.*.only, problems.*.planted_samples, problems.*.power, problems.*.samples, problems.*.scale,
      problems.*.sites, problems.*.skip, problems.*.source, rate_problems, rate_problems.*.clustered,
      rate_problems.*.dimension, rate_problems.*.planted_samples, rate_problems.*.power, rate_problems.*.scale,
      rate_problems.*.sites, rate_problems.*.source, rates, rates.exponents, rates.plug_in_runs,
      rates.runs, seeds, seeds_per_job]
    case: [coordinates, cost, extra_methods, input, method, power, samples, seed, source, source_options,
      source_options.bounds, source_options.center, source_options.centers, source_options.coordinates,
      source_options.freedom, source_options.mass, source_options.scale, source_options.shares,
      source_options.weight, tolerance, weight]
    apply: [coordinates, cost]
commands:
  optatlas:
    flags: [-h, --help, --version]
    arguments: []
  optatlas run:
    flags: [-h, --help, --size, --input, --name, --config, --dir, --set]
    arguments: [STUDY]
  optatlas apply:
    flags: [-h, --help, --out, --set]
    arguments: [CASE_DIR, INPUT]
  optatlas list:
    flags: [-h, --help]
    arguments: [STUDY]
  optatlas init:
    flags: [-h, --help]
    arguments: [DIR]
rules: [adamw_l1_claims, adamw_l1_corpus, adamw_l1_deliver, adamw_l1_finetune, adamw_l1_plot,
  adamw_l1_probe, adamw_l1_rates, adamw_l1_saved, adamw_l1_widths, all, asgo_claims, asgo_convex,
  asgo_corpus, asgo_deliver, asgo_plot, asgo_race, asgo_train, asgo_tune, auctions_check_generators,
  auctions_claims, auctions_deliver, auctions_evaluate, auctions_flow, auctions_generate, auctions_plot,
  auctions_train, bilevel_rl_claims, bilevel_rl_deliver, bilevel_rl_fit, bilevel_rl_plot, bilevel_rl_race,
  bilevel_rl_theory, bilevel_rl_train, cdro_claims, cdro_deliver, cdro_plot, cdro_prepare, cdro_race,
  cdro_train, dc_frank_wolfe_assign, dc_frank_wolfe_claims, dc_frank_wolfe_deliver, dc_frank_wolfe_fit,
  dc_frank_wolfe_plot, dc_frank_wolfe_plot_case, dc_frank_wolfe_probe, dc_frank_wolfe_solve,
  emulators_claims, emulators_deliver, emulators_evaluate, emulators_generate, emulators_plot,
  emulators_prepare, emulators_train, error_feedback_advise, error_feedback_claims, error_feedback_deliver,
  error_feedback_hooks, error_feedback_plot, error_feedback_practice, error_feedback_sweep,
  error_feedback_theory, extent_claims, extent_deliver, extent_evaluate, extent_plot, extent_read,
  extent_shapes, extent_solve, extent_train, extent_transfer, generalized_smoothness_claims,
  generalized_smoothness_deliver, generalized_smoothness_fit, generalized_smoothness_network,
  generalized_smoothness_plot, generalized_smoothness_plot_case, generalized_smoothness_probe,
  generalized_smoothness_solve, gp_ucb_claims, gp_ucb_deliver, gp_ucb_generate, gp_ucb_play,
  gp_ucb_plot, gp_ucb_plot_case, gp_ucb_search, gp_ucb_suggest, heat_kernels_claims, heat_kernels_deliver,
  heat_kernels_identities, heat_kernels_plot, heat_kernels_plot_case, heat_kernels_search, heat_kernels_suggest,
  lithography_ablate, lithography_adopt, lithography_claims, lithography_deliver, lithography_evaluate,
  lithography_generate, lithography_kernels, lithography_plot, lithography_solve, lithography_train,
  mecefo_claims, mecefo_corpus, mecefo_deliver, mecefo_drill, mecefo_emulate, mecefo_parts,
  mecefo_plot, mecefo_train, online_to_batch_claims, online_to_batch_deliver, online_to_batch_fit,
  online_to_batch_generate, online_to_batch_plot, online_to_batch_plot_case, online_to_batch_probe,
  online_to_batch_solve, publish, pwgf_claims, pwgf_deliver, pwgf_plot, pwgf_probe, pwgf_race,
  pwgf_solve, reg_sgd_claims, reg_sgd_deliver, reg_sgd_fit, reg_sgd_generate, reg_sgd_plot,
  reg_sgd_plot_case, reg_sgd_probe, reg_sgd_solve, rods_claims, rods_correct, rods_deliver,
  rods_detect, rods_learn, rods_plot, rods_sample, rods_screen, rods_sweep, rods_train, semidiscrete_ot_claims,
  semidiscrete_ot_deliver, semidiscrete_ot_generate, semidiscrete_ot_plot, semidiscrete_ot_race,
  semidiscrete_ot_rates, semidiscrete_ot_read, semidiscrete_ot_solve, step]
modules:
  optatlas: [__main__, cli]
  optatlas.auctions: [batches, bid_files, bundle_moves, bundle_search, bundleflow, bundleflow_warm,
    buyers, cats, cats_figures, exact, fixed_bundles, flow, flow_menus, generators, grand_bundle,
    learning, listed, menu_files, menus, packed, quotes, rochetnet, settings, size_pricing,
    task, truthfulness]
  optatlas.bayesopt: [baselines, bodi, campaign, columns, effects, equivalents, factors, formulas,
    gp, grid, kernels, loop, methods, optimizer, optuna_sampler, peers, problems, rules, search,
    sheets, space, structured, task, theory, trust, wcnf]
  optatlas.bilevel: [apply, arena, design, ensemble, environments, fitting, generic, lqr, lqr_learning,
    models, natural, networks, offline, pairs, pendulum, pl, ppo, preferences, records, rollouts,
    scoring, settings, surrogate, teachers, two_point]
  optatlas.core: [checkpoints, devices, errors, files, intervals, progress, seeds, settings,
    snapshots, startup]
  optatlas.diffusion: [budget, curvature, data_files, defaults, functions, labels, methods,
    model, networks, pictures, pretrained, problems, repositories, samplers, samples, scores,
    settings, task, thresholds, training, tuning]
  optatlas.emulators: [apply, fields, holdout, layouts, metrics, model, model_files, problems,
    rollout_files, schemes, settings, spectral, theory, training, trajectories, well, windows]
  optatlas.emulators.networks: [convnet, dilated_resnet, fno, layers, multiplier, resnet, stencil,
    transformer, unet]
  optatlas.extent: [cloud_files, exact, families, frames, kernels, measures, mesh_files, network,
    settings, shape_models, shapes, training, widths]
  optatlas.firstorder: [linear, meter, objectives, sets, settings, starts, torch_objective,
    weights]
  optatlas.firstorder.assignment: [files, generators, instance, methods, relaxation, solver,
    tabu]
  optatlas.firstorder.convex: [baselines, conversion, lbfgs, methods, optim, problems, reference,
    task]
  optatlas.firstorder.dc: [baselines, embeddings, methods, problem, problems, steps, task]
  optatlas.firstorder.decrease: [advice, baselines, descent, driver, escapes, files, landscape,
    models, newton, problems, task]
  optatlas.firstorder.feedback: [advisor, functions, problems, rates, schemes, search, simulation]
  optatlas.firstorder.inverse: [baselines, kernels, methods, optim, problems, radon, scan_files,
    scans, schedule, settings, system, task]
  optatlas.formats: [arrays, corpus, documents, functions, gradients, hub, isolation, libsvm,
    matlab, matrices, networks, numbers, points, table_shapes, tables, text, yamlfile]
  optatlas.lithography: [assists, classic_opc, defects, denoising, descent, edge_ilt, generators,
    glp, graphs, guard, imaging, kernel_files, layout, layout_files, libraries, manufacture,
    mask_files, network, objective, optics, pixel_ilt, refine, scoring, segments, settings,
    shapes, simulator, task, tokens, tokman, uncorrected]
  optatlas.numerics: [certificate, compressors, hessian, lanczos]
  optatlas.pipeline: [compose, config, dag, describe, driver, fingerprints, groups, hashes,
    launch, layout, locks, plan, problems, publishing, reserve, runs, session, status, step,
    study, ticket, values, warm]
  optatlas.pipeline.specs: [adamw_l1, asgo, auctions, bilevel_rl, cdro, dc_frank_wolfe, emulators,
    error_feedback, extent, generalized_smoothness, gp_ucb, heat_kernels, lithography, mecefo,
    online_to_batch, pwgf, reg_sgd, rods, semidiscrete_ot]
  optatlas.pipeline.specs.shared: [cases, corpora, experiments]
  optatlas.report: [claims, findings, metrics, pages, panels, speed, theme, wording]
  optatlas.training: [convex, costs, model, model_files, pretrained, settings, trainer, tuning]
  optatlas.training.cdro: [augment, backbone, builtin, editor, examples, hub, lora, methods,
    objective, policy, preparing, reading, responses, rules, saved, scoring, selector, settings,
    shortcuts, task, trainer, tuning]
  optatlas.training.compression: [codecs, hook, pair, trial]
  optatlas.training.l1: [callback, optimizer, probe, rates, recipes, records, runs, sums, theory]
  optatlas.training.mecefo: [blocks, costs, drills, dropin, emulation, ledger, links, nursery,
    plans, policies, rank, rate, roster, settings, supervisor, traces, units, wire, worker]
  optatlas.training.optim: [asgo, base, methods, rivals, roots]
  optatlas.transport: [cells, descent, instances, maps, newton, pot_peers, preconditioned_sgd,
    projected_sgd, quality, semidiscrete, settings, sites, source_files, sources, tuned_sgd]
  optatlas.transport.flows: [baselines, curvature, functionals, inputs, perturbed, settings,
    solve, walk]
signatures:
  optatlas.core.errors:
    InputError: ''
  optatlas.core.files:
    read_json: (path)
    write_json: (path, content)
  optatlas.core.intervals:
    Estimate: (value, low, high, count=)
    mean_interval: (samples)
    ratio_interval: (numerators, denominators)
    geometric_interval: (ratios)
    median_interval: (samples)
    proportion_interval: (successes, trials)
    log_slope: (x, y)
  optatlas.core.checkpoints:
    Loop: (steps, label, **state)
    Loop.paused: ()
    Loop.seconds: ''
    checkpointing: (folder, every=)
  optatlas.formats.tables:
    read_table: (path, required=, *, header=, spare=)
    write_table: (path, columns, rows)
    Table: (path, columns, rows, lines, delimiter, has_header)
    Table.error: (row, name, problem)
    Table.index: (name)
    Table.is_numeric: (name)
    Table.matrix: (names=)
    Table.numbers: (name, *, missing=)
    Table.text: (name)
  optatlas.formats.arrays:
    read_array: (path, key=, *, finite=, allow_complex=, limit=)
    list_arrays: (path)
  optatlas.formats.matrices:
    read_matrix: (path, key=)
    read_vector: (path, key=)
    read_system: (path, data=)
  optatlas.formats.libsvm:
    read_examples: (path, target=, *, ignore=)
    Examples: (path, features, names, labels, target=)
    Examples.classes: ()
    Examples.signs: ()
    Examples.values: ()
  optatlas.formats.points:
    read_points: (path, columns=, weight=, *, weighted=)
  optatlas.formats.corpus:
    prepare_corpus: (source, folder, *, context=, field=, include=, tokenizer=, validation=, test=)
    open_corpus: (folder)
  optatlas.numerics.hessian:
    certify: (function, point, **options)
    certify_model: (model, loss, **options)
    Curvature: (function, point)
    Curvature.product: (vector)
  optatlas.numerics.lanczos:
    extreme_eigenpair: (product, size, *, largest=, tolerance=, max_steps=, seed=)
  optatlas.numerics.compressors:
    Compressor: (kind, amount=, percent=)
    Compressor.count: (shape)
    Compressor.eps: (shape)
    Compressor.first_basis: (shape, seed, tensor)
    Compressor.parse: (text)
    Compressor.payload: (shape)
    Compressor.shared_entries: (shape, seed, round, tensor)
    Compression: (compressor, shapes, seed=, whole_below=)
    Compression.__call__: (v)
    Compression.keep: (runs)
  optatlas.pipeline.layout:
    WORKFLOW: ''
  optatlas.lithography.layout_files:
    read_layout: (path, layer=, cell=, *, usual=)
  optatlas.lithography.layout:
    lay_out: (shapes, window=, tiling=, raster=)
  optatlas.lithography.settings:
    Optics: (*, preset=, wavelength=, na=, index=, source=, sigma_in=, sigma_out=, opening=, rotation=, defocus=, dose_range=, threshold=, window=, kernel_count=)
    Optics.part: (kind)
    Optics.replace: (**changes)
    MaskRules: (*, width=, space=)
    MaskRules.part: (kind)
    MaskRules.replace: (**changes)
    Correction: (*, steps=, assists=, piece=, band_weight=, epe_weight=, min_jog=, draws=, rules=)
    Correction.part: (kind)
    Correction.replace: (**changes)
    Network: (*, width=, blocks=, heads=, denoising_steps=, embeddings=, aligned=, clips=, updates=, batch=, learning_rate=)
    Network.part: (kind)
    Network.replace: (**changes)
  optatlas.lithography.optics:
    compute_kernels: (optics=, source=)
  optatlas.lithography.task:
    MaskTask: (layout, kernels, correction=, seed=, device=, network=)
    Mask: (main, assists=)
    Mask.shapes: ''
    MaskMethod: ''
    MaskMethod.__call__: (task, /)
  optatlas.lithography.tokman:
    tokman: (task)
  optatlas.lithography.denoising:
    train_network: (kernels, settings=, *, piece=, seed=, device=)
  optatlas.lithography.edge_ilt:
    edge_ilt: (task)
    correct_clips: (clips, kernels, correction=, device=)
  optatlas.lithography.scoring:
    score_mask: (mask, layout, kernels, *, defects=, contours=)
  optatlas.lithography.mask_files:
    write_mask: (path, mask, target, *, printed=, markers=, cell=, unit=)
    read_mask: (path, layout, layer=, cell=)
  optatlas.auctions.bid_files:
    read_bids: (path, *, one_buyer_per_file=)
  optatlas.auctions.task:
    MenuTask: (train, validation, training=, seed=, device=, flow=, trace=, figures=)
    MenuMethod: ''
    MenuMethod.__call__: (task, /)
  optatlas.auctions.menus:
    Menu: (items, prices, probabilities, bundles, rule=)
    Menu.has_lotteries: ''
    Menu.keep: (offers)
    Menu.of_bundles: (items, bundles, prices)
    Menu.of_lotteries: (items, lotteries, prices, rule=)
    Menu.of_rule: (items, rule)
    Menu.revenue: (buyers)
    Menu.sell: (buyers)
    PriceRule: (by_size, per_item)
    PriceRule.price: (bundles)
  optatlas.auctions.bundleflow_warm:
    bundleflow_warm: (task)
  optatlas.auctions.size_pricing:
    size_pricing: (task)
  optatlas.auctions.menu_files:
    save_menu: (path, menu, method, buyers)
    load_menu: (path)
  optatlas.auctions.truthfulness:
    audit: (menu, buyers, seed=)
  optatlas.emulators.trajectories:
    open_trajectories: (path, reading=)
  optatlas.emulators.training:
    train_emulator: (build, data, training=, *, size=, domain=, validation=, seed=, device=)
  optatlas.emulators.networks.layers:
    NetworkBuilder: ''
    NetworkBuilder.__call__: (shape, size)
  optatlas.emulators.networks.stencil:
    stencil: (shape, size)
  optatlas.emulators.model_files:
    save_emulator: (folder, model, architecture, reading=, repeated_ends=)
    load_emulator: (folder, build=, device=)
  optatlas.emulators.metrics:
    errors: (predicted, truth, metric=, *, scales=)
    superiority: (predicted, coarse, reference, metric=, *, scales=)
  optatlas.emulators.spectral:
    ETDRK: (equation, dt, order=, substeps=)
    ETDRK.rollout: (states, steps)
    ETDRK.step: (u)
  optatlas.extent.cloud_files:
    read_clouds: (path, columns=, cloud_id=, key=)
  optatlas.extent.exact:
    least_ball: (points, start=)
    least_ellipsoid: (points, start=)
    least_shell: (points, start=)
    thinnest_shell: (points, near=)
  optatlas.extent.widths:
    Cloud: (points)
    Cloud.kernel_points: (kernel)
    Cloud.rim: ''
    Cloud.width_error: (kernel, seed=)
  optatlas.extent.kernels:
    find_kernel: (method, task)
    greedy: (task)
    Task: (cloud, size, seed=, network=)
    Task.directions: ()
    KernelMethod: ''
    KernelMethod.__call__: (task, /)
  optatlas.extent.network:
    KernelNetwork: (spec)
    KernelNetwork.forward: (points, mask=)
    KernelNetwork.kernel: (points, *, relaxed=)
    KernelNetwork.load: (folder, device=)
    KernelNetwork.save: (folder)
    KernelNetwork.scores: (points, features)
    best_points: (task)
  optatlas.bayesopt.space:
    Space: (factors, forbidden=, candidates=)
    Space.allows: (points)
    Space.decode: (point)
    Space.draw: (uniform)
    Space.encode: (rows)
    Space.finite: ''
    Space.listed: ''
    Space.sample: (count, rng)
    Space.scaled: (points)
  optatlas.bayesopt.optimizer:
    Optimizer: (space, goal=, seed=, *, rule=, kernel=, trust=, initial=, generations=)
    Optimizer.ask: (count=)
    Optimizer.best: ()
    Optimizer.has_model: ''
    Optimizer.is_new: (points)
    Optimizer.model: ()
    Optimizer.predict: (rows)
    Optimizer.propose: ()
    Optimizer.tell: (row, value)
    Optimizer.tell_pending: (rows)
    Optimizer.untried: ()
  optatlas.bayesopt.loop:
    optimize: (objective, searcher, evaluations, *, batch=, start=)
  optatlas.bayesopt.sheets:
    read_sheet: (path, *, space=, candidates=, target=, goal=, factors=)
    read_space: (path)
  optatlas.bayesopt.optuna_sampler:
    HeatSampler: (seed=, **options)
    HeatSampler.infer_relative_search_space: (study, trial)
    HeatSampler.reseed_rng: ()
    HeatSampler.sample_independent: (study, trial, param_name, param_distribution)
    HeatSampler.sample_relative: (study, trial, search_space)
  optatlas.bayesopt.task:
    Task: (space, goal=, seed=, initial=, generations=)
    SearchMethod: ''
    SearchMethod.__call__: (task)
  optatlas.bayesopt.rules:
    Rule: ''
    Rule.__call__: (belief)
    Belief: (mean, sd, best, beta, rng, draw)
    Belief.best: ''
    Belief.beta: ''
    Belief.draw: ''
    Belief.mean: ''
    Belief.rng: ''
    Belief.sd: ''
    gp_ucb: (belief)
    expected_improvement: (belief)
  optatlas.bayesopt.grid:
    play: (rule, path, covariance, noise_variance, steps, seed=, delta=)
  optatlas.bayesopt.theory:
    regret_bound: (steps, beta, information, noise_variance)
    meets_condition: (nu, dimension)
  optatlas.firstorder.convex.task:
    Problem: (objective, start, smoothness=, mu=, region=, enclosure=, optimum=)
    minimize: (problem, method, *, calls=, tolerance=, spacing=)
    ConvexMethod: ''
    ConvexMethod.__call__: (task, /)
  optatlas.firstorder.convex.methods:
    universal: (task)
    restart: (task)
    strong: (task)
  optatlas.firstorder.convex.optim:
    UniversalO2B: (params, diameter=, project=)
    UniversalO2B.averaged: ()
    UniversalO2B.finish: ()
    UniversalO2B.step: (closure=)
    ConvexO2B: (params, smoothness, project=, *, tight=, restart=)
    ConvexO2B.averaged: ()
    ConvexO2B.finish: ()
    ConvexO2B.step: (closure=)
    StronglyConvexO2B: (params, smoothness, mu, project=, *, tight=)
    StronglyConvexO2B.averaged: ()
    StronglyConvexO2B.finish: ()
    StronglyConvexO2B.step: (closure=)
  optatlas.firstorder.linear:
    LinearModel: (features, labels, loss=, l2=, *, intercept=, delta=)
    LinearModel.both: (x)
    LinearModel.gradient: (x)
    LinearModel.hessian: (x)
    LinearModel.intercept: (x)
    LinearModel.smoothness: ''
    LinearModel.softened: (softness)
    LinearModel.spreads: ()
    LinearModel.value: (x)
  optatlas.firstorder.sets:
    Ball: (radius=, around=)
    Ball.centre: (shape)
    Ball.diameter: (shape)
    Ball.lmo: (gradient)
    Ball.project: (x)
    Box: (low=, high=)
    Box.centre: (shape)
    Box.diameter: (shape)
    Box.lmo: (gradient)
    Box.project: (x)
    Simplex: (radius=)
    Simplex.centre: (shape)
    Simplex.diameter: (shape)
    Simplex.lmo: (gradient)
    Simplex.project: (x)
    L1Ball: (radius=)
    L1Ball.centre: (shape)
    L1Ball.diameter: (shape)
    L1Ball.lmo: (gradient)
    L1Ball.project: (x)
    NuclearBall: (radius=)
    NuclearBall.centre: (shape)
    NuclearBall.diameter: (shape)
    NuclearBall.lmo: (gradient)
    NuclearBall.project: (x)
    SpectralBall: (radius=)
    SpectralBall.centre: (shape)
    SpectralBall.diameter: (shape)
    SpectralBall.lmo: (gradient)
    SpectralBall.project: (x)
    Birkhoff: ()
    Birkhoff.centre: (shape)
    Birkhoff.diameter: (shape)
    Birkhoff.lmo: (gradient)
    Birkhoff.project: (x)
  optatlas.firstorder.decrease.models:
    descend_model: (model, loss, procedure=, **options)
  optatlas.firstorder.decrease.driver:
    descend: (landscape, procedure, *, eps=, gamma=, calls=, seconds=, seed=, max_products=, eager=)
  optatlas.firstorder.decrease.escapes:
    quasi_newton: (task, w)
    perturbed_gd: (task, w)
  optatlas.firstorder.decrease.task:
    Procedure: ''
    Procedure.__call__: (task, w, /)
  optatlas.firstorder.assignment.instance:
    Instance: (flows, distances, linear=, fixed=, maximise=, items=, places=)
    Instance.complete: (order)
    Instance.cost: (order)
    Instance.plain: ()
  optatlas.firstorder.assignment.files:
    read_instance: (path, distances=, linear=, fixed=, *, maximise=, directed=)
  optatlas.firstorder.assignment.solver:
    solve: (instance, method=, *, seconds=, calls=, seed=)
  optatlas.firstorder.dc.problem:
    Problem: (f, g, region, start, smoothness=, f_smoothness=, whole=, step=)
    Problem.gradient_saving: ()
    Problem.phi: ''
    Problem.proximal: ()
  optatlas.firstorder.dc.task:
    minimize: (problem, method, *, calls=, tolerance=, seconds=)
    DcMethod: ''
    DcMethod.__call__: (task, /)
  optatlas.firstorder.dc.methods:
    dc_frank_wolfe: (task, split=, *, accuracy=, watch=)
    dc_gap: (split, x, calls=)
  optatlas.firstorder.inverse.system:
    System: (matrix, data, blocks=, geometry=)
    System.block_smoothness: ''
    System.blocks: ()
    System.part: (kept)
    System.schedule: (tuning=)
    System.smoothness: ''
  optatlas.firstorder.inverse.scans:
    read_scan: (path, keys=, angles=)
  optatlas.firstorder.inverse.task:
    solve: (system, method, *, steps=, noise=, start=, tuning=, gradient_noise=, seconds=, seed=, watch=, patient=)
    solve_validated: (system, method, *, noise=, seed=, **options)
    InverseMethod: ''
    InverseMethod.__call__: (task, /)
  optatlas.firstorder.inverse.methods:
    reg_sgd: (task, *, averaged=, **changes)
  optatlas.firstorder.inverse.optim:
    RegSGD: (params, lr, weight_decay, p=, q=, offset=, floor=)
    RegSGD.schedule: (group)
    RegSGD.step: (closure=)
  optatlas.firstorder.inverse.schedule:
    Schedule: (step, strength, p=, q=, offset=, floor=)
    Schedule.at: (k)
    Schedule.shrinkage: (steps)
    check: (schedule, steps=, xi=)
  optatlas.firstorder.feedback.advisor:
    advise: (mu, L, compressor, shape, workers=, target=, *, local=)
  optatlas.firstorder.feedback.rates:
    Setting: (scheme, mu, L, eps)
    Setting.best_rate: ''
    Setting.best_step: ''
    Setting.corner_rate: (bend, gain, step)
    Setting.corners: ()
    Setting.has_memory: ''
    Setting.lyapunov: ()
    Setting.rate: (step)
    Setting.rounds: (accuracy)
    Setting.s: ''
    Setting.stability_limit: ''
    Setting.worst_case: (step=)
  optatlas.firstorder.feedback.search:
    search: (setting, step=)
  optatlas.firstorder.feedback.schemes:
    Scheme: ''
    Scheme.__call__: (g, memory, step, compress, /)
    ef: (g, memory, step, compress)
    ef21: (g, memory, step, compress)
    cgd: (g, memory, step, compress)
  optatlas.training.compression.hook:
    FeedbackState: (model, compressor=, scheme=, *, optimizer=, group=, whole_below=, seed=)
    FeedbackState.load_state_dict: (state)
    FeedbackState.reduce: (bucket)
    FeedbackState.state_dict: ()
    feedback_hook: (state, bucket)
  optatlas.transport.semidiscrete:
    Problem: (source, sites, weights=, cost=)
    Problem.cells: (*, single=, device=)
    Problem.projection_radius: ()
    Effort: (samples=, tolerance=, seed=, device=, options=)
    Effort.budget: (problem)
    Solver: ''
    Solver.__call__: (problem, effort, /)
  optatlas.transport.sources:
    Box: (low, high)
    Box.draw: (count, rng)
    Box.transform: (cube)
    Ball: (center, radius=)
    Ball.draw: (count, rng)
    Ball.transform: (cube)
    Gaussian: (center, scale=)
    Gaussian.draw: (count, rng)
    Gaussian.transform: (cube)
    Student: (center, scale=, freedom=)
    Student.draw: (count, rng)
    Student.transform: (cube)
    Mixture: (centers, scale=, weights=)
    Mixture.draw: (count, rng)
    Mixture.transform: (cube)
    Image: (density, low, high)
    Image.draw: (count, rng)
    Image.transform: (cube)
    Samples: (points, weights=)
    Samples.draw: (count, rng)
    Samples.transform: (cube)
    Sampler: (function, dimension)
    Sampler.draw: (count, rng)
  optatlas.transport.tuned_sgd:
    tuned_sgd: (problem, effort=)
  optatlas.transport.newton:
    newton: (problem, effort=)
  optatlas.transport.quality:
    assess: (problem, potentials, points=, seed=, device=)
  optatlas.transport.maps:
    TransportMap: (coordinates, sites, potentials, numbers, names, power)
    TransportMap.assign: (points, cost=)
    TransportMap.load: (path)
    TransportMap.save: (path)
  optatlas.transport.flows.solve:
    minimise: (function, start, method=, *, seed=, **settings)
    certify: (function, particles, **settings)
  optatlas.transport.flows.perturbed:
    pwgf: (walk)
    pwgf_paper: (walk)
  optatlas.transport.flows.walk:
    Walk: (function, start, settings, seed=)
    Walk.descend: ()
    Walk.evaluate: (x, at_most=)
    Walk.go: (point, event=)
    Walk.kick: (field, event=)
    Walk.load_state_dict: (state)
    Walk.of_a_measure: ''
    Walk.settled: ()
    Walk.spend: (*, products=, gradients=)
    Walk.state_dict: ()
    Walk.tensor: (flat)
    Walk.unbounded: ''
    Walk.value: (x)
    FlowMethod: ''
    FlowMethod.__call__: (walk, /)
  optatlas.training.optim.asgo:
    ASGO: (params, lr=, betas=, weight_decay=, *, interval=, nesterov=, square=, damping=, root=, **adam)
    ASGO.add_param_group: (param_group)
    ASGO.direction: (g, state, group, step)
    ASGO.initial: (g, group)
    ASGO.keep_finite: (kept, new)
    ASGO.load_state_dict: (state_dict)
    ASGO.step: (closure=)
    ASGO.transposes: (rows, columns, group)
    DASGO: (params, lr=, betas=, weight_decay=, *, eps=, **adam)
    DASGO.add_param_group: (param_group)
    DASGO.direction: (g, state, group, step)
    DASGO.initial: (g, group)
    DASGO.keep_finite: (kept, new)
    DASGO.load_state_dict: (state_dict)
    DASGO.step: (closure=)
    DASGO.transposes: (rows, columns, group)
  optatlas.training.optim.rivals:
    Muon: (params, lr=, momentum=, weight_decay=, **adam)
    Muon.add_param_group: (param_group)
    Muon.direction: (g, state, group, step)
    Muon.initial: (g, group)
    Muon.keep_finite: (kept, new)
    Muon.load_state_dict: (state_dict)
    Muon.step: (closure=)
    Muon.transposes: (rows, columns, group)
    Shampoo: (params, lr=, betas=, weight_decay=, *, interval=, damping=, **adam)
    Shampoo.add_param_group: (param_group)
    Shampoo.direction: (g, state, group, step)
    Shampoo.gather: (g, state, beta)
    Shampoo.initial: (g, group)
    Shampoo.keep_finite: (kept, new)
    Shampoo.load_state_dict: (state_dict)
    Shampoo.step: (closure=)
    Shampoo.transposes: (rows, columns, group)
    SOAP: (params, lr=, betas=, weight_decay=, *, interval=, eps=, **adam)
    SOAP.add_param_group: (param_group)
    SOAP.direction: (g, state, group, step)
    SOAP.gather: (g, state, beta)
    SOAP.initial: (g, group)
    SOAP.keep_finite: (kept, new)
    SOAP.load_state_dict: (state_dict)
    SOAP.step: (closure=)
    SOAP.transposes: (rows, columns, group)
  optatlas.training.optim.methods:
    asgo: (model, lr, **options)
    OptimizerMethod: ''
    OptimizerMethod.__call__: (model, lr, /)
  optatlas.training.model:
    LanguageModel: (size=, vocabulary=, seed=, only=)
    LanguageModel.forward: (tokens)
  optatlas.training.model_files:
    save_model: (folder, model, corpus, context, **about)
    load_model: (folder)
  optatlas.training.l1.probe:
    GradientProbe: (model, optimizer=, every=, *, loss=, batches=, average=, average_every=, sharded=)
    GradientProbe.constants: (steps=)
    GradientProbe.detach: ()
    GradientProbe.load_state_dict: (state)
    GradientProbe.observe: (scale=)
    GradientProbe.rows: ()
    GradientProbe.save: (path)
    GradientProbe.state_dict: ()
  optatlas.training.l1.callback:
    probe_callback: (path=, every=)
  optatlas.training.l1.theory:
    Constants: (steps, dimension, smoothness, gap, noise)
    theorem_settings: (constants, gamma=)
  optatlas.training.l1.recipes:
    Recipe: (lr, theta=, beta=, eps=, weight_decay=, everyday=)
    RecipeMethod: ''
    RecipeMethod.__call__: (constants, usual, /)
  optatlas.training.mecefo.dropin:
    Degraded: (attention, feed_forward, rank=, refresh=)
    average_gradients: (parameters, group=)
  optatlas.training.mecefo.supervisor:
    Supervisor: (job, tokens, folder, policy=, trace=, supervision=, *, seed=, device=, fork=)
    Supervisor.run: (on_start=)
    Supervisor.stop: ()
  optatlas.training.mecefo.plans:
    Policy: ''
    Policy.__call__: (layout, down, /)
    Layout: (replicas, stages, blocks, micro_batches)
    Layout.ranks: ''
    Layout.sizes: (parts)
    Plan: (pipelines=, restart=, spare=)
    Plan.from_json: (stored)
    Plan.holders: (block)
    Plan.micro_batches: ''
    Plan.nodes: ''
  optatlas.training.cdro.preparing:
    prepare_file: (path, model=, settings=, *, variants=, tests=, editor=, budget=, seed=, device=)
  optatlas.training.cdro.methods:
    cdro: (policy, groups, lr, settings=, seed=, *, rule=, rewarded=)
    lora: (policy, groups, lr, settings, seed=)
    full: (policy, groups, lr, settings, seed=)
    Method: ''
    Method.__call__: (policy, groups, lr, settings, seed)
  optatlas.training.cdro.scoring:
    predict: (policy, texts)
  optatlas.training.cdro.saved:
    save_policy: (folder, policy)
    load_policy: (folder, device=)
  optatlas.diffusion.model:
    Model: (denoiser, shape, *, centre=, units=, device=, dtype=)
    Model.denoise: (x, sigma, seeds)
    Model.levels: (schedule)
    Model.nearest: (sigma)
    Model.noise: (seeds, draw=)
    Model.restore: (x)
    Model.start: (seeds, sigma, draw=)
    Model.tensor: (values)
    Denoiser: ''
    Denoiser.__call__: (x, sigma)
  optatlas.diffusion.pretrained:
    load_pretrained: (source, *, shape=, label=, device=)
  optatlas.diffusion.training:
    train: (data, recipe=, *, standardise=, seed=, device=)
    Trained: (recipe, network, centre, scale, offset)
    Trained.load: (folder)
    Trained.model: (device=)
    Trained.save: (folder)
    Trained.standardised: (data)
  optatlas.diffusion.settings:
    Schedule: (*, steps=, sigma_max=, sigma_min=)
    Schedule.levels: ()
    Schedule.part: (kind)
    Schedule.replace: (**changes)
    Steering: (*, radius=, window=, flag_rate=, epsilon=, residual_sigma=, variance_window=, repair_rate=, repair_radius=, repair_window=, reject_rate=)
    Steering.for_images: (dimension)
    Steering.for_vectors: (dimension, deviation)
    Steering.part: (kind)
    Steering.replace: (**changes)
    Steering.scaled: (factor, *keys)
  optatlas.diffusion.task:
    calibrate: (model, steering, schedule=, seeds=)
    Task: (model, thresholds, _known=)
    Task.gate: ()
    Task.inspect: (seeds)
    Task.known: (seeds)
    Task.remember: (seeds, plain)
    Task.risk: (plain)
    Task.steered: (steering)
    Method: ''
    Method.__call__: (task, seeds)
  optatlas.diffusion.methods:
    rods: (task, seeds)
    two_pass: (task, seeds)
    euler: (task, seeds)
    heun: (task, seeds)
  optatlas.diffusion.samples:
    Samples: (x, curvature=, fired=, forward=, backward=, variance=, residual=, path=)
    Samples.arrays: ()
    Samples.load: (path)
    Samples.overwritten: (rows, other)
    Samples.save: (path)
  optatlas.bilevel.generic:
    solve: (upper, lower, x, y, method=, *, batches=, **schedule)
  optatlas.bilevel.preferences:
    learn: (environment, teacher=, method=, *, seed=, device=, **settings)
    penalty: (arena, tutor, *, restart=)
    alternating: (arena, tutor)
    PreferenceMethod: ''
    PreferenceMethod.__call__: (arena, tutor)
  optatlas.bilevel.design:
    design_reward: (environment, reward, start, *, rate=, seed=, device=, **settings)
  optatlas.bilevel.models:
    Policy: (kind, scales, weights, columns=, shapes=)
    Policy.__call__: (observation)
    Policy.load: (path)
    Policy.mean: (observations)
    Policy.save: (path)
    Reward: (kind, scales, weights, columns=, shapes=)
    Reward.__call__: (observation, action, terminated=)
    Reward.load: (path)
    Reward.members: (rows)
    Reward.of_rows: (rows)
    Reward.save: (path)
