FROM python:3.14-slim

# Reports print students' names in any script.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-noto-cjk fonts-noto-core \
    && rm -rf /var/lib/apt/lists/*

COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.txt /source \
    && useradd --create-home --uid 1000 skillsight

USER skillsight
WORKDIR /home/skillsight
ENV NUMBA_CACHE_DIR=/home/skillsight/kernels PYTHONUNBUFFERED=1
RUN python -c "from skillsight.fitting.precompilation import compile_all_kernels; compile_all_kernels()"

EXPOSE 8000
CMD ["skillsight", "serve", "--host", "0.0.0.0"]
