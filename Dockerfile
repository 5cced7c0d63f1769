FROM python:3.11-bookworm AS build
# Extras besides neural and postgres, such as "cuda12" or "cluster".
ARG EXTRAS=""
COPY . /source
# Without a CUDA extra, uv takes PyTorch's CPU build, which is gigabytes smaller.
RUN case "$EXTRAS" in *cuda*) ;; *) export UV_TORCH_BACKEND=cpu ;; esac \
    && pip install --no-cache-dir --constraint /source/constraints.txt uv \
    && python -m venv /opt/isogloss \
    && uv pip install --python /opt/isogloss/bin/python --no-cache --compile-bytecode \
        --constraint /source/constraints.txt "/source[neural,postgres${EXTRAS:+,$EXTRAS}]"

FROM python:3.11-slim-bookworm
# For labels in scripts that matplotlib's own font lacks. Chinese, Japanese and Korean come from
# WenQuanYi, since matplotlib embeds Noto's outlines for them as the wrong type of PDF font.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-noto-core fonts-wqy-microhei \
    && rm -r /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home isogloss \
    && install --directory --owner isogloss --group isogloss --mode 700 \
        /data /home/isogloss/.cache
COPY --from=build /opt/isogloss /opt/isogloss
ENV PATH=/opt/isogloss/bin:$PATH PYTHONUNBUFFERED=1 ISOGLOSS_DATA_DIR=/data
USER 10001
WORKDIR /home/isogloss
VOLUME /data
EXPOSE 8000
CMD ["isogloss", "serve", "--host", "0.0.0.0"]
