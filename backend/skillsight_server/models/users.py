"""Users, their credentials and their teams."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column, relationship

from skillsight_server.models.base import Base, Entity, create_cascade_foreign_key


class User(Entity):
    """An account. The only user of a standalone installation has no email address and no password."""

    __tablename__ = "users"

    name: Mapped[str]
    email: Mapped[str | None] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    oidc_subject: Mapped[str | None] = mapped_column(unique=True)
    is_admin: Mapped[bool] = mapped_column(default=False)
    active: Mapped[bool] = mapped_column(default=True)

    owned_teams: Mapped[list[UserTeam]] = relationship(viewonly=True, order_by="UserTeam.created_at")

    @property
    def label(self) -> str:
        return self.email or self.name


class Credential(Entity):
    """An expiring secret that authenticates a user. Only its digest is stored."""

    __tablename__ = "credentials"

    kind: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[str] = create_cascade_foreign_key("users")
    label: Mapped[str]
    expires_at: Mapped[datetime]

    user: Mapped[User] = relationship(lazy="joined")


class SignInAttempt(Entity):
    """A failed or pending password attempt. `account` is the email's digest, `address` the client's IP."""

    __tablename__ = "attempts"

    account: Mapped[str] = mapped_column(index=True)
    address: Mapped[str] = mapped_column(index=True)


class UserTeam(Entity):
    __tablename__ = "teams"

    name: Mapped[str]
    owner_id: Mapped[str] = create_cascade_foreign_key("users")

    owner: Mapped[User] = relationship()
    members: Mapped[list[User]] = relationship(secondary="members", order_by=User.name)

    @property
    def label(self) -> str:
        """The name with its owner, numbered if that owner has an earlier team of the same name."""
        duplicate_count = sum(
            team.name.casefold() == self.name.casefold() and team.created_at < self.created_at
            for team in self.owner.owned_teams
        )
        suffix = f" #{duplicate_count + 1}" if duplicate_count else ""
        return f"{self.name}{suffix} ({self.owner.label})"


class TeamMember(Base):
    __tablename__ = "members"

    team_id: Mapped[str] = create_cascade_foreign_key("teams", primary_key=True)
    user_id: Mapped[str] = create_cascade_foreign_key("users", primary_key=True)
