PYTHON ?= python3
SIZE ?= cpu
TIME ?= 10m
BIN := .venv/bin
RL := $(BIN)/readability-lightning
READY := .venv/.ready
# Paths reach the shell as variables, never as part of a command.
export DATA OUT POOL TEST

.PHONY: help setup demo test lint bench readability discourse pipeline-readability pipeline-discourse best tensorboard

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-21s %s\n", $$1, $$2}' Makefile

setup: $(READY) ## Create .venv with the tested versions

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --no-compile --constraint constraints.txt --editable '.[dev]'
	@# pip would do this on one core. A few files in the packages are not meant to compile.
	@$(BIN)/python -m compileall -qq -j 0 .venv/lib readability_lightning || true
	@touch $@

demo: $(READY) ## Train each task on the bundled samples, and score new texts
	@echo "The samples are model-written and model-labelled: they show the workflow, not the accuracy."
	$(RL) fit --config readability/demo --out runs/demo-readability
	$(RL) score runs/demo-readability sample:readability/new.csv
	$(RL) fit --config discourse/demo --out runs/demo-discourse
	$(RL) score runs/demo-discourse sample:discourse/new.csv
	$(RL) features --config segmentation/demo --out runs/demo-segmentation
	$(RL) chain runs/demo-segmentation runs/demo-discourse --out runs/demo-chain
	$(RL) score runs/demo-chain sample:discourse/new --out runs/demo-essays.html
	$(RL) score runs/demo-chain sample:discourse/new/strong.txt
	@printf '%s\n' '' 'The last table is a raw essay, split and rated. runs/demo-essays.html is the page to hand back.' '' 'Next:' \
	  '  . .venv/bin/activate                 put readability-lightning on the PATH' \
	  '  make readability DATA=train.csv      the best model in 10 minutes on your rated texts (columns: text, target)' \
	  '  make discourse DATA=train.csv        the same for argument spans (see docs/data.md)' \
	  '  make tensorboard                     see the curves'

readability: ## The best model in TIME=10m on DATA=train.csv, or else on CLEAR [POOL=unlabelled.csv] [OUT=folder] [ARGS=...]
discourse: ## The same for argument spans, or else on Kaggle's Feedback Prize data
readability: CORPUS := clear
discourse: CORPUS := feedback-effectiveness
readability discourse: $(READY)
	@test -n "$$DATA" || DATA=$$($(RL) download $(CORPUS)) && set -x && \
	  $(RL) auto "$$DATA" --task $@ --time $(TIME) $${POOL:+--pool "$$POOL"} --out "$${OUT:-runs/$@}" $(ARGS)

pipeline-readability: ## A whole solution on DATA=train.csv [SIZE=demo|cpu|best|large] [TEST=test.csv] [OUT=folder]
pipeline-discourse: ## The same for argument spans, with POOL=unlabelled.csv
pipeline-readability pipeline-discourse: pipeline-%: $(READY)
	@test -n "$$DATA" -o "$(SIZE)" = demo || { echo "Name the labelled table: make $@ DATA=train.csv" >&2; exit 2; }
	$(RL) pipeline --config pipelines/$*-$(SIZE) $${DATA:+--data.path "$$DATA"} $${POOL:+--pool "$$POOL"} \
	  $${TEST:+--test "$$TEST"} --out "$${OUT:-runs/$@-$(SIZE)}" $(ARGS)

best: TIME = 1h
best: $(READY) ## The best readability model in TIME=1h, and then its student: DATA=train.csv [POOL=unlabelled.csv] [OUT=folder]
	@test -n "$$DATA" || { echo "Name the labelled table: make $@ DATA=train.csv" >&2; exit 2; }
	$(RL) auto "$$DATA" --task readability --time $(TIME) --out "$${OUT:-runs/best}/auto" $(ARGS)
	$(RL) distill "$${OUT:-runs/best}/auto" --config readability/student $${POOL:+--pool "$$POOL"} \
	  --out "$${OUT:-runs/best}/student" $(ARGS)

bench: $(READY) ## Time us beside the peers on DATA=folder [ARGS='steps scoring'], or ARGS=gpu (docs/performance.md)
	$(BIN)/python -m benchmarks $${DATA:+--data "$$DATA"} $(ARGS)

tensorboard: $(READY) ## Show every run under runs/
	$(BIN)/tensorboard --logdir runs

lint: $(READY) ## Run ruff, mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint ## Lint, then run the tests
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)
