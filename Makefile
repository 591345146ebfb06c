# Each target first installs what it lacks; tools/setup.sh says what that is.
DATA ?=
export DATA

.PHONY: demo insitu test test-full test-paraview6 test-slurm lint bench bench-headline docs generated setup

demo:
	@tools/setup.sh run
	.venv/bin/parablocks demo $${DATA:+"$$DATA"}

insitu:
	@tools/setup.sh run
	rm -rf build/insitu
	.venv/bin/parablocks insitu

test: setup
	@tools/test.sh quick

test-full: setup
	@tools/test.sh full

test-paraview6:
	@tools/paraview6.sh $(ARGS)

test-slurm:
	@tools/setup.sh slurm
	@tools/slurm.sh .venv-vtk/bin/pytest -p no:cacheprovider tests/slurm $(ARGS)

lint: setup
	@tools/lint.sh

bench:
	@tools/setup.sh bench
	.venv-vtk/bin/python benchmarks/run.py $(ONLY) $(if $(DEVICE),--device $(DEVICE))

bench-headline:
	@tools/setup.sh bench
	.venv-vtk/bin/parablocks warm
	.venv-vtk/bin/python benchmarks/headline.py

docs: setup
	rm -rf build/site build/doctrees
	.venv-vtk/bin/sphinx-build --fail-on-warning --conf-dir docs/site --doctree-dir build/doctrees . build/site
	@echo "Open build/site/index.html in a browser."

generated: setup
	.venv-vtk/bin/python -m parablocks.plugin_xml >plugin.xml
	.venv-vtk/bin/python -m parablocks.reference >docs/reference.md
	.venv-vtk/bin/python -m parablocks.functions_source >parablocks/functions.py

setup:
	@tools/setup.sh test
